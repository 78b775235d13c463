#include "elf/symtab.h"

#include <elf.h>

static size_t entry_size(const struct image *image) {
    return image->is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

struct elf_table elf_table_open(const struct image *image, const char *name) {
    const struct section *section = image_find_section(image, name);
    bool has_names = section && section->link < image->sections.count;
    struct elf_table table = {
        .image = image,
        .entries = image_view(image, section),
        .names = image_view(image, has_names ? &image->sections.items[section->link] : NULL),
    };
    /* With a NUL at the very end, a name can be lent without touching its page. */
    while (table.names.size && table.names.bytes[table.names.size - 1])
        table.names.size--;
    table.count = table.entries.size / entry_size(image);
    return table;
}

struct elf_symbol elf_table_get(const struct elf_table *table, uint64_t index) {
    struct cursor entry = table->entries;
    cursor_skip(&entry, index * entry_size(table->image));
    struct elf_symbol symbol;
    uint32_t name_offset = cursor_u32(&entry);
    if (!table->image->is_64_bit) {
        symbol.value = cursor_u32(&entry);
        symbol.size = cursor_u32(&entry);
    }
    uint8_t info = cursor_u8(&entry);
    cursor_u8(&entry); /* visibility */
    symbol.section = cursor_u16(&entry);
    if (table->image->is_64_bit) {
        symbol.value = cursor_u64(&entry);
        symbol.size = cursor_u64(&entry);
    }
    symbol.type = ELF64_ST_TYPE(info);
    symbol.binding = ELF64_ST_BIND(info);
    bool has_name = name_offset && name_offset < table->names.size;
    symbol.name = has_name ? (const char *)table->names.bytes + name_offset : "";
    return symbol;
}

static bool defines(const struct elf_symbol *symbol, const char *name) {
    return symbol->section != SHN_UNDEF && text_equal(symbol->name, name);
}

struct elf_symbol elf_find_symbol(const struct image *image, const char *table, const char *name) {
    struct elf_table symbols = elf_table_open(image, table);
    for (size_t i = 0; i < symbols.count; i++) {
        struct elf_symbol symbol = elf_table_get(&symbols, i);
        if (defines(&symbol, name))
            return symbol;
    }
    return (struct elf_symbol){""};
}

struct elf_symbol elf_find_export(const struct image *image, const char *name) {
    struct cursor index = image_section(image, ".gnu.hash", NULL);
    uint64_t bucket_count = cursor_u32(&index), first = cursor_u32(&index);
    uint64_t filter_size = (uint64_t)cursor_u32(&index) * (image->is_64_bit ? 8 : 4);
    if (!bucket_count)
        return elf_find_symbol(image, ".dynsym", name);
    uint32_t hash = 5381;
    for (const char *c = name; *c; c++)
        hash = hash * 33 + (uint8_t)*c;
    cursor_skip(&index, sizeof(uint32_t) + filter_size);
    struct cursor buckets = cursor_slice(&index, bucket_count * sizeof(uint32_t));
    cursor_skip(&buckets, hash % bucket_count * sizeof(uint32_t));
    uint64_t at = cursor_u32(&buckets);
    cursor_skip(&index, (at - first) * sizeof(uint32_t));
    /* A chain has the hash of each symbol, with the lowest bit set on the last. */
    for (uint32_t entry = 0; at && !(entry & 1) && !index.failed; at++) {
        if (((entry = cursor_u32(&index)) | 1) != (hash | 1))
            continue;
        struct elf_table symbols = elf_table_open(image, ".dynsym");
        struct elf_symbol symbol = elf_table_get(&symbols, at);
        if (defines(&symbol, name))
            return symbol;
    }
    return (struct elf_symbol){""};
}

static bool is_code(const struct section *section) {
    return section->flags & SHF_EXECINSTR;
}

static uint16_t section_of(const struct image *image, const struct elf_symbol *symbol) {
    if (!image->has_made_up_sections)
        return symbol->section;
    /* Constants may share the segment of the code. */
    bool is_placed = symbol->section != SHN_UNDEF && symbol->section < SHN_LORESERVE &&
                     symbol->type != STT_OBJECT;
    vec_each (section, &image->sections)
        if (is_placed && is_code(section) && symbol->value - section->vaddr < section->size)
            return (uint16_t)(section - image->sections.items);
    return SHN_LORESERVE;
}

static bool names_code(const struct image *image, const struct elf_symbol *symbol) {
    if (symbol->section >= MIN(image->sections.count, SHN_LORESERVE) ||
        !is_code(&image->sections.items[symbol->section]))
        return false;
    if (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC)
        return true;
    /* "$x" and "$d" only mark where code and data begin, and ".L" is an assembler's local label. */
    return (symbol->type == STT_NOTYPE || symbol->type == STT_OBJECT) && symbol->name[0] &&
           symbol->name[0] != '$' && !text_starts_with(symbol->name, ".L");
}

static struct symbol to_symbol(const struct image *image, const struct elf_symbol *symbol) {
    const struct section *section = &image->sections.items[symbol->section];
    uint64_t start = symbol->value;
    if (image->machine == EM_ARM && symbol->type == STT_FUNC)
        start &= ~UINT64_C(1); /* marks Thumb code */
    uint64_t left_in_section = section->size - MIN(start - section->vaddr, section->size);
    return (struct symbol){
        .start = start,
        .name = symbol->name,
        .size = MIN(symbol->size ? symbol->size : left_in_section, UINT32_MAX),
        .binding = symbol->binding == STB_WEAK     ? BINDING_WEAK
                   : symbol->binding == STB_GLOBAL ? BINDING_GLOBAL
                                                   : BINDING_LOCAL,
        .is_label = !symbol->size,
        .is_typed = symbol->type == STT_FUNC,
        .role = !symbol->size && symbol->type == STT_NOTYPE && symbol->binding == STB_LOCAL
                    ? ROLE_UNDECIDED
                    : ROLE_FUNCTION,
    };
}

/* `bases` is NULL, or has for each section what to add to its symbols. */
static bool add_table(struct symbols *symbols, const struct image *image, const char *name,
                      const uint64_t *bases) {
    struct elf_table table = elf_table_open(image, name);
    if (!vec_reserve(&symbols->all, symbols->all.count + table.count))
        return false;
    for (size_t i = 0; i < table.count; i++) {
        struct elf_symbol found = elf_table_get(&table, i);
        found.section = section_of(image, &found);
        if (!names_code(image, &found))
            continue;
        struct symbol symbol = to_symbol(image, &found);
        symbol.start += bases ? bases[found.section] : 0;
        if (symbol.size)
            symbols->all.items[symbols->all.count++] = symbol;
    }
    return true;
}

bool elf_add_symbols(struct symbols *symbols, const struct image *image, const char *table) {
    return add_table(symbols, image, table, NULL);
}

/* The kernel lays out a module's code sections in their order, and those for start-up apart. */
bool elf_add_module_symbols(struct symbols *symbols, const struct image *image) {
    const uint64_t out_of_reach = UINT64_C(1) << 40;
    AUTO_VEC VEC(uint64_t) bases = {0};
    uint64_t end = 0;
    vec_each (section, &image->sections) {
        bool stays = is_code(section) && !text_starts_with(section->name, ".init");
        uint64_t base = stays ? align_up(end, MAX(section->alignment, 1)) : out_of_reach;
        if (!vec_push(&bases, base))
            return false;
        if (stays)
            end = base + section->size;
    }
    return add_table(symbols, image, ".symtab", bases.items);
}
