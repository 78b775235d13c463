#include "dwarf/unit.h"

#include <stdio.h>

#include "dwarf/die.h"

enum { MAX_UNIT_HEADER_SIZE = 40 };

struct dwarf_file *dwarf_add_file(struct dwarf *dwarf, const struct image *image, bool is_split) {
    if (!image)
        return NULL;
    struct dwarf_file *file = malloc(sizeof *file);
    if (!dwarf_allocated(dwarf, file && vec_push(&dwarf->files, file))) {
        free(file);
        return NULL;
    }
    *file = (struct dwarf_file){dwarf, image, is_split};
    return file;
}

struct dwarf_file *dwarf_shared_file(struct dwarf *dwarf) {
    /* The units are indexed before there is a finder, and from nothing that dwz moves. */
    if (!dwarf->has_sought_shared && dwarf->finder.shared) {
        const struct image *image = dwarf->finder.shared(dwarf->finder.context, dwarf->main->image);
        dwarf->shared = dwarf_add_file(dwarf, image, false);
        dwarf->has_sought_shared = true;
    }
    return dwarf->shared;
}

struct cursor file_section(struct dwarf_file *file, enum dwarf_section section, uint64_t offset) {
    static const char *const names[DEBUG_SECTION_COUNT] = {
        "info",     "abbrev", "str",    "str_offsets", "line",
        "line_str", "addr",   "ranges", "rnglists",    "aranges"};
    if (!file->sections[section].bytes) {
        char name[sizeof ".debug_str_offsets.dwo"];
        snprintf(name, sizeof name, ".debug_%s%s", names[section], file->is_split ? ".dwo" : "");
        bool is_large = section == DEBUG_INFO || section == DEBUG_STR || section == DEBUG_LINE;
        file->sections[section] = is_large ? image_unloaded_section(file->image, name)
                                           : image_section(file->image, name, NULL);
    }
    struct cursor cursor = file->sections[section];
    cursor_seek(&cursor, offset);
    return cursor;
}

uint8_t dwarf_enter_table(struct cursor *cursor) {
    uint64_t length = cursor_u32(cursor);
    bool is_64_bit = length == DWARF3_LENGTH_64_BIT;
    if (is_64_bit)
        length = cursor_u64(cursor);
    if (cursor_expect(cursor, length, 1))
        cursor->size = cursor->at + length;
    return is_64_bit ? sizeof(uint64_t) : sizeof(uint32_t);
}

static bool read_header(struct cursor header, struct unit *unit) {
    unit->start = header.at;
    unit->offset_size = dwarf_enter_table(&header);
    unit->end = header.size;
    uint16_t version = cursor_u16(&header);
    unit->version = (uint8_t)version;
    unit->type = version >= 5 ? cursor_u8(&header) : DW_UT_compile;
    if (version >= 5)
        unit->address_size = cursor_u8(&header);
    unit->abbrev_offset = cursor_unsigned(&header, unit->offset_size);
    if (version < 5)
        unit->address_size = cursor_u8(&header);

    if (unit->type == DW_UT_skeleton || unit->type == DW_UT_split_compile)
        unit->split_id = cursor_u64(&header);
    else if (unit->type == DW_UT_type || unit->type == DW_UT_split_type)
        cursor_skip(&header, sizeof(uint64_t) + unit->offset_size); /* which type it holds */
    unit->first_die = header.at;
    return !header.failed && version >= 2 && version <= 5 &&
           (unit->address_size == sizeof(uint32_t) || unit->address_size == sizeof(uint64_t));
}

void file_list_units(struct dwarf_file *file) {
    if (file->has_units)
        return;
    file->has_units = true;
    for (struct cursor info = file_section(file, DEBUG_INFO, 0); cursor_left(&info);) {
        struct unit unit = {file};
        if (!image_load(file->image, &info, MAX_UNIT_HEADER_SIZE))
            return;
        if (!read_header(info, &unit))
            file->dwarf->is_damaged = true;
        else if (!dwarf_allocated(file->dwarf, vec_push(&file->units, unit)))
            return;
        cursor_seek(&info, unit.end);
    }
}

static int compare_with_unit(const void *key, const void *item) {
    uint64_t offset = *(const uint64_t *)key;
    const struct unit *unit = item;
    return offset < unit->start ? -1 : offset >= unit->end;
}

struct unit *file_find_unit(struct dwarf_file *file, uint64_t offset) {
    file_list_units(file);
    return file->units.count ? bsearch(&offset, file->units.items, file->units.count,
                                       sizeof(struct unit), compare_with_unit)
                             : NULL;
}

struct unit *file_unit_at(struct dwarf_file *file, uint64_t offset) {
    struct unit *unit = file_find_unit(file, offset);
    struct die root;
    return unit && (unit->has_read_root || unit_read_root(unit, &root)) ? unit : NULL;
}

/* A split unit has tables to itself, so its indexes count from just after their headers. */
static void assume_split_bases(struct unit *unit) {
    uint64_t length_size = unit->offset_size == sizeof(uint64_t) ? 12 : 4;
    unit->str_offsets_base = length_size + 4; /* version and padding */
    unit->rnglists_base = length_size + 8;    /* version, two sizes and a count */
}

bool unit_read_root(struct unit *unit, struct die *root) {
    if (!die_read_root(unit, root))
        return false;
    if (unit->has_read_root)
        return true;
    unit->has_read_root = true;
    unit->addr_base = die_number(root, AT_ADDR_BASE);
    unit->str_offsets_base = die_number(root, AT_STR_OFFSETS_BASE);
    unit->rnglists_base = die_number(root, AT_RNGLISTS_BASE);
    unit->split_ranges_base = die_number(root, AT_SPLIT_RANGES_BASE);
    if (unit->file->is_split && unit->version >= 5)
        assume_split_bases(unit);
    if (die_has(root, AT_SPLIT_ID))
        unit->split_id = die_number(root, AT_SPLIT_ID);
    unit->has_lines = die_has(root, AT_LINES);
    unit->line_offset = die_number(root, AT_LINES);
    unit->language = die_number(root, AT_LANGUAGE);
    unit->base_address = die_address(root, AT_LOW_PC);
    return true;
}
