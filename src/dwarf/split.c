/* Split DWARF: finding a skeleton's entries in a .dwp package or a .dwo file. */
#include "dwarf/die.h"

/* A package's .debug_cu_index: a hash table of ids, and for each unit a row of what it owns. */
struct package_index {
    uint64_t column_count, slot_count;
    struct cursor ids, rows, columns, offsets, sizes;
};

static bool read_index(const struct image *package, struct package_index *index) {
    struct cursor table = image_section(package, ".debug_cu_index", NULL);
    cursor_u32(&table); /* version */
    index->column_count = cursor_u32(&table);
    uint64_t cell_count = cursor_u32(&table) * index->column_count;
    index->slot_count = cursor_u32(&table);
    index->ids = cursor_slice(&table, index->slot_count * sizeof(uint64_t));
    index->rows = cursor_slice(&table, index->slot_count * sizeof(uint32_t));
    index->columns = cursor_slice(&table, index->column_count * sizeof(uint32_t));
    index->offsets = cursor_slice(&table, cell_count * sizeof(uint32_t));
    index->sizes = cursor_slice(&table, cell_count * sizeof(uint32_t));
    return !table.failed;
}

static uint64_t item_at(struct cursor array, uint64_t i, size_t item_size) {
    cursor_skip(&array, i * item_size);
    return cursor_unsigned(&array, item_size);
}

/* Rows count from 1, and 0 means that the package lacks the unit. */
static uint64_t find_row(const struct package_index *index, uint64_t id) {
    uint64_t mask = index->slot_count - 1, slot = id & mask, stride = (id >> 32 & mask) | 1;
    for (uint64_t tries = 0; tries < index->slot_count; tries++, slot = (slot + stride) & mask) {
        uint64_t row = item_at(index->rows, slot, sizeof(uint32_t));
        if (!row || item_at(index->ids, slot, sizeof id) == id)
            return row;
    }
    return 0;
}

static enum dwarf_section section_of_column(uint64_t column) {
    switch (column) {
    case DW_SECT_INFO:
        return DEBUG_INFO;
    case DW_SECT_ABBREV:
        return DEBUG_ABBREV;
    case DW_SECT_STR_OFFSETS:
        return DEBUG_STR_OFFSETS;
    case DW_SECT_RNGLISTS:
        return DEBUG_RNGLISTS;
    default:
        return DEBUG_SECTION_COUNT;
    }
}

/* A unit's parts of the package's sections are read as if they were a file of its own. */
static struct dwarf_file *file_in_package(struct dwarf *dwarf, uint64_t id) {
    if (!dwarf->has_sought_package)
        dwarf->package = dwarf->finder.package(dwarf->finder.context);
    dwarf->has_sought_package = true;
    struct package_index index;
    uint64_t row = dwarf->package && read_index(dwarf->package, &index) ? find_row(&index, id) : 0;
    struct dwarf_file *file = row ? dwarf_add_file(dwarf, dwarf->package, true) : NULL;
    for (uint64_t i = 0; file && i < index.column_count; i++) {
        enum dwarf_section section = section_of_column(item_at(index.columns, i, sizeof(uint32_t)));
        if (section == DEBUG_SECTION_COUNT)
            continue;
        uint64_t cell = (row - 1) * index.column_count + i;
        struct cursor whole = file_section(file, section, 0);
        file->sections[section] =
            cursor_range(&whole, item_at(index.offsets, cell, sizeof(uint32_t)),
                         item_at(index.sizes, cell, sizeof(uint32_t)));
    }
    return file;
}

/* A .dwo file from a later compilation has another id. */
static struct unit *unit_with_id(struct dwarf_file *file, uint64_t id) {
    if (!file)
        return NULL;
    file_list_units(file);
    struct die root;
    vec_each (unit, &file->units)
        if (unit_read_root(unit, &root) && unit->split_id == id)
            return unit;
    return NULL;
}

static struct unit *find_split(struct unit *skeleton) {
    struct dwarf *dwarf = skeleton->file->dwarf;
    struct unit *split =
        unit_with_id(file_in_package(dwarf, skeleton->split_id), skeleton->split_id);
    struct die root;
    if (split || !unit_read_root(skeleton, &root))
        return split;
    const struct image *image = dwarf->finder.split(
        dwarf->finder.context, die_string(&root, AT_FOLDER), die_string(&root, AT_SPLIT_NAME));
    return unit_with_id(dwarf_add_file(dwarf, image, true), skeleton->split_id);
}

struct unit *unit_with_entries(struct unit *unit) {
    if (unit->split_id && !unit->has_sought_split && (unit->split = find_split(unit)))
        unit->split->skeleton = unit;
    unit->has_sought_split = true;
    return unit->split ? unit->split : unit;
}
