/* V8 exports much of its layout as v8dbg_* symbols, for debuggers. A table has the rest. */
#include "base/text.h"
#include "runtimes/v8.h"

/* Those of Node.js 18, 20, 22 and 24. */
static const struct v8_layout VERSIONS[] = {
    {10, 2, .header_size = 128, 16, 24, 48, 40, .literals_index = 2, 7, .bytecode_positions = 32},
    {11, 3, .header_size = 16, 16, 24, 48, 56, .literals_index = 2, 7, .bytecode_positions = 32},
    {12, 4, .header_size = 32, 8, 16, 48, 52, .literals_index = 2, 7, .bytecode_positions = 24},
    {13, 6, .header_size = 32, 8, 16, 52, 56, .literals_index = 3, 8, .bytecode_positions = 24},
};

#define MEMBER(name) offsetof(struct v8_layout, name)

/* A symbol ends in the type of its field, which changes, so these are only beginnings. */
static const struct {
    const char *start;
    size_t member;
} CONSTANTS[] = {
    {"class_JSFunction__shared__", MEMBER(function_shared)},
    {"class_SharedFunctionInfo__name_or_scope_info__", MEMBER(shared_name)},
    {"class_SharedFunctionInfo__script_", MEMBER(shared_script)},
    {"class_BytecodeArray__data__", MEMBER(bytecode_data)},
    {"scopeinfo_idx_ncontextlocals", MEMBER(scope_locals_index)},
    {"scopeinfo_idx_first_vars", MEMBER(scope_first_index)},
    {"CodeKindBaseline", MEMBER(baseline_kind)},
    {"type_Code__", MEMBER(code_type)},
    {"type_BytecodeArray__", MEMBER(bytecode_type)},
    {"type_SharedFunctionInfo__", MEMBER(shared_type)},
    {"type_ScopeInfo__", MEMBER(scope_type)},
    {"type_Script__", MEMBER(script_type)},
    {"type_InstructionStream__", MEMBER(stream_type)}, /* only this one may be missing */
};

static uint32_t value_of(const struct image *image, struct elf_symbol symbol) {
    struct cursor content = image_at(image, symbol.value);
    return symbol.value ? cursor_u32(&content) : 0;
}

static uint32_t exported(const struct image *image, const char *name) {
    return value_of(image, elf_find_export(image, name));
}

static bool read_constants(const struct image *image, struct v8_layout *layout) {
    struct elf_table table = elf_table_open(image, ".dynsym");
    unsigned found = 1u << (COUNT_OF(CONSTANTS) - 1);
    for (size_t i = 0; i < table.count; i++) {
        struct elf_symbol symbol = elf_table_get(&table, i);
        for (size_t c = 0; c < COUNT_OF(CONSTANTS) && text_starts_with(symbol.name, "v8dbg_");
             c++) {
            if (!text_starts_with(symbol.name + strlen("v8dbg_"), CONSTANTS[c].start))
                continue;
            uint32_t value = value_of(image, symbol);
            memcpy((char *)layout + CONSTANTS[c].member, &value, sizeof value);
            found |= 1u << c;
        }
    }
    return found == (1u << COUNT_OF(CONSTANTS)) - 1;
}

static void read_bytecode_sizes(const struct image *image, struct v8_layout *layout) {
    const char *name = "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE";
    struct elf_symbol symbol = elf_find_export(image, name);
    if (!symbol.value)
        symbol = elf_find_symbol(image, ".symtab", name);
    size_t count = symbol.size / COUNT_OF(layout->bytecode_sizes);
    struct cursor content = image_at(image, symbol.value);
    for (size_t i = 0; i < COUNT_OF(layout->bytecode_sizes) && count <= UINT8_MAX; i++)
        cursor_copy(&content, layout->bytecode_sizes[i], count);
}

bool v8_read_layout(const struct library *library, struct v8_layout *layout) {
    const struct image *image = library->image;
    uint32_t major = exported(image, "_ZN2v88internal7Version6major_E");
    uint32_t minor = exported(image, "_ZN2v88internal7Version6minor_E");
    bool has_whole_pointers =
        exported(image, "v8dbg_class_FixedArray__data__uintptr_t") == V8_ARRAY_DATA;
    for (size_t i = 0; has_whole_pointers && i < COUNT_OF(VERSIONS); i++) {
        if (VERSIONS[i].major != major || VERSIONS[i].minor != minor)
            continue;
        *layout = VERSIONS[i];
        read_bytecode_sizes(image, layout);
        return read_constants(image, layout);
    }
    return false;
}
