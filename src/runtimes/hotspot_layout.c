/* HotSpot describes its classes in tables, for its own debugger. */
#include <stdio.h>

#include "base/text.h"
#include "runtimes/hotspot.h"

enum { FIRST_VERSION = 11, LAST_VERSION = 25, MAX_ROWS = 1 << 14, NAME_SIZE = 48 };

/* Fields have moved between classes and changed their names, so both are lists. */
static const struct {
    const char *types, *names;
} FIELDS[HOTSPOT_FIELD_COUNT] = {
    [VM_MAJOR_VERSION] = {"Abstract_VM_Version", "_vm_major_version"},
    [CODE_HEAPS] = {"CodeCache", "_heaps"},
    [CALL_STUB_RETURN] = {"StubRoutines", "_call_stub_return_address"},
    [ARRAY_LENGTH] = {"GenericGrowableArray,GrowableArrayBase", "_len"},
    [ARRAY_DATA] = {"GrowableArray<int>", "_data"},
    [HEAP_MEMORY] = {"CodeHeap", "_memory"},
    [HEAP_SEGMENT_MAP] = {"CodeHeap", "_segmap"},
    [HEAP_SEGMENT_SHIFT] = {"CodeHeap", "_log2_segment_size"},
    [SPACE_LOW] = {"VirtualSpace", "_low"},
    [SPACE_HIGH] = {"VirtualSpace", "_high"},
    [BLOB_NAME] = {"CodeBlob", "_name"},
    [BLOB_SIZE] = {"CodeBlob", "_size"},
    [BLOB_FRAME_SIZE] = {"CodeBlob", "_frame_size"},
    [BLOB_FRAME_COMPLETE] = {"CodeBlob", "_frame_complete_offset"},
    [BLOB_DATA_OFFSET] = {"CodeBlob", "_data_offset"},
    [NMETHOD_METHOD] = {"CompiledMethod,nmethod", "_method"},
    [NMETHOD_COMPILE_ID] = {"nmethod", "_compile_id"},
    [NMETHOD_ORIGINAL_PC] = {"nmethod", "_orig_pc_offset"},
    [NMETHOD_PCS_OFFSET] = {"nmethod", "_scopes_pcs_offset"},
    [PC_OFFSET] = {"PcDesc", "_pc_offset"},
    [PC_SCOPE] = {"PcDesc", "_scope_decode_offset"},
    [METHOD_CONSTANT_PART] = {"Method", "_constMethod"},
    [METHOD_POOL] = {"ConstMethod", "_constants"},
    [METHOD_NAME_INDEX] = {"ConstMethod", "_name_index"},
    [METHOD_CODE_SIZE] = {"ConstMethod", "_code_size"},
    [METHOD_FLAGS] = {"ConstMethod", "_flags,_flags._flags"},
    [POOL_HOLDER] = {"ConstantPool", "_pool_holder"},
    [CLASS_NAME] = {"Klass", "_name"},
    [SYMBOL_LENGTH] = {"Symbol", "_length"},
    [SYMBOL_BODY] = {"Symbol", "_body"},
    [BLOB_CODE_BEGIN] = {"CodeBlob", "_code_begin"},
    [BLOB_CODE_OFFSET] = {"CodeBlob", "_code_offset"},
    [BLOB_MUTABLE_DATA] = {"CodeBlob", "_mutable_data"},
    [BLOB_RELOCATION_SIZE] = {"CodeBlob", "_relocation_size"},
    [NMETHOD_IMMUTABLE_DATA] = {"nmethod", "_immutable_data"},
    [NMETHOD_DEPENDENCIES_OFFSET] = {"nmethod", "_dependencies_offset"},
    [NMETHOD_SCOPES_BEGIN] = {"CompiledMethod", "_scopes_data_begin"},
    [NMETHOD_SCOPES_OFFSET] = {"nmethod", "_scopes_data_offset"},
    [NMETHOD_METADATA_OFFSET] = {"nmethod", "_metadata_offset"},
    [NMETHOD_DEOPT_BEGIN] = {"CompiledMethod", "_deopt_handler_begin"},
    [NMETHOD_DEOPT_OFFSET] = {"nmethod", "_deopt_handler_offset"},
    [NMETHOD_HANDLE_DEOPT_BEGIN] = {"CompiledMethod", "_deopt_mh_handler_begin"},
    [NMETHOD_HANDLE_DEOPT_OFFSET] = {"nmethod", "_deopt_mh_handler_offset"},
    [POOL_SOURCE_INDEX] = {"ConstantPool", "_source_file_name_index"},
    [CLASS_SOURCE_INDEX] = {"InstanceKlass", "_source_file_name_index"},
};

static const char *const TYPES[HOTSPOT_TYPE_COUNT] = {"HeapBlock", "PcDesc", "ConstMethod",
                                                      "ConstantPool"};

static bool find_table(const struct library *library, const char *table, const char *parts,
                       uint64_t *addresses) {
    for (struct span part; text_next_item(&parts, ',', &part);) {
        char name[2 * NAME_SIZE];
        snprintf(name, sizeof name, "gHotSpotVM%s%.*s", table, (int)part.length, part.start);
        uint64_t vaddr = elf_find_export(library->image, name).value;
        if (!vaddr)
            return false;
        *addresses++ = library->bias + vaddr;
    }
    return true;
}

bool hotspot_find_tables(struct hotspot *hotspot, const struct library *library) {
    return find_table(library, "Struct",
                      "s,EntryArrayStride,EntryTypeNameOffset,EntryFieldNameOffset,"
                      "EntryTypeStringOffset,EntryIsStaticOffset,EntryOffsetOffset,"
                      "EntryAddressOffset",
                      hotspot->field_table) &&
           find_table(library, "Type", "s,EntryArrayStride,EntryTypeNameOffset,EntrySizeOffset",
                      hotspot->type_table);
}

struct row {
    struct memory *memory;
    const uint64_t *table;
    uint64_t address;
    char type[NAME_SIZE];
};

static uint64_t cell(const struct row *row, unsigned column) {
    return memory_word(row->memory, row->address + memory_word(row->memory, row->table[column]));
}

/* Returns false at the end of the table. */
static bool go_to_row(struct row *row, size_t index) {
    row->address = memory_word(row->memory, row->table[ROWS]) +
                   index * memory_word(row->memory, row->table[STRIDE]);
    uint64_t type = index < MAX_ROWS ? cell(row, TYPE_NAME) : 0;
    return type && *memory_string(row->memory, type, row->type, sizeof row->type);
}

static struct hotspot_place place_of(const struct row *row) {
    char type[NAME_SIZE];
    memory_string(row->memory, cell(row, FIELD_TYPE), type, sizeof type);
    uint64_t offset = cell(row, (uint32_t)cell(row, IS_STATIC) ? ADDRESS : OFFSET);
    if (text_list_has("u2,uint16_t,unsigned short,int16_t,short", type))
        return (struct hotspot_place){offset, 2, type[0] != 'u'};
    if (text_list_has("u4,uint32_t,int,int32_t,jint", type))
        return (struct hotspot_place){offset, 4, type[0] != 'u'};
    return (struct hotspot_place){offset, 8};
}

static void read_field(const struct row *row, struct hotspot_layout *layout) {
    char name[NAME_SIZE] = "";
    for (size_t i = 0; i < HOTSPOT_FIELD_COUNT; i++) {
        if (!text_list_has(FIELDS[i].types, row->type))
            continue;
        if (!name[0])
            memory_string(row->memory, cell(row, FIELD_NAME), name, sizeof name);
        if (text_list_has(FIELDS[i].names, name))
            layout->fields[i] = place_of(row);
    }
}

uint64_t hotspot_get(const struct hotspot *hotspot, struct memory *memory, uint64_t object,
                     enum hotspot_field field) {
    struct hotspot_place place = hotspot->layout.fields[field];
    uint64_t value = place.size ? memory_number(memory, object + place.offset, place.size) : 0;
    if (!place.is_signed)
        return value;
    return (uint64_t)(place.size == 2 ? (int16_t)value : (int32_t)value);
}

bool hotspot_read_layout(struct hotspot *hotspot, struct memory *memory) {
    struct hotspot_layout *layout = &hotspot->layout;
    struct row row = {memory, hotspot->field_table};
    for (size_t i = 0; go_to_row(&row, i); i++)
        read_field(&row, layout);
    row.table = hotspot->type_table;
    for (size_t i = 0; go_to_row(&row, i); i++)
        for (size_t type = 0; type < HOTSPOT_TYPE_COUNT; type++)
            if (text_equal(row.type, TYPES[type]))
                layout->sizes[type] = cell(&row, TYPE_SIZE);

    uint64_t version = hotspot_get(hotspot, memory, 0, VM_MAJOR_VERSION);
    bool is_known = version >= FIRST_VERSION && version <= LAST_VERSION;
    for (size_t i = 0; i < FIRST_OPTIONAL_FIELD; i++)
        is_known &= hotspot_has(hotspot, i);
    for (size_t i = 0; i < HOTSPOT_TYPE_COUNT; i++)
        is_known &= layout->sizes[i] != 0;
    layout->version = is_known ? version : 0;
    return is_known;
}
