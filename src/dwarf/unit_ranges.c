#include "dwarf/unit_ranges.h"

#include "dwarf/die.h"

/* Where a linker has merged the copies of a function, the first unit describes it, so ids count
 * down. */
static size_t id_of(const struct unit *unit) {
    return (size_t)(vec_last(&unit->file->units) - unit);
}

static bool has_code(const struct unit *unit) {
    return unit->type == DW_UT_compile || unit->type == DW_UT_skeleton;
}

static struct unit *unit_with_code_at(struct dwarf *dwarf, uint64_t offset) {
    struct unit *unit = file_find_unit(dwarf->main, offset);
    return unit && unit->start == offset && has_code(unit) ? unit : NULL;
}

/* Returns whether it was one of code that the linker kept. */
static bool add_range(struct ranges *ranges, const struct unit *unit, uint64_t start,
                      uint64_t end) {
    struct dwarf *dwarf = unit->file->dwarf;
    return start >= dwarf->code_start && start < end &&
           dwarf_allocated(dwarf, ranges_add(ranges, start, end, id_of(unit)));
}

/* If a unit's table is odd in any way, it is passed over. */
static void read_aranges_table(struct dwarf *dwarf, struct cursor table, size_t start,
                               uint8_t offset_size) {
    uint16_t version = cursor_u16(&table);
    struct unit *unit = unit_with_code_at(dwarf, cursor_unsigned(&table, offset_size));
    uint8_t address_size = cursor_u8(&table), segment_size = cursor_u8(&table);
    if (version != 2 || segment_size || !unit || address_size != unit->address_size)
        return;
    cursor_seek(&table, start + align_up(table.at - start, 2 * (size_t)address_size));
    /* A pair of zeros may be discarded code as well as the end, so the length decides. */
    while (cursor_left(&table)) {
        uint64_t vaddr = cursor_unsigned(&table, address_size);
        uint64_t end = vaddr + cursor_unsigned(&table, address_size);
        unit->is_in_aranges |= add_range(&dwarf->unit_ranges, unit, vaddr, end);
    }
}

static void read_aranges(struct dwarf *dwarf) {
    for (struct cursor all = file_section(dwarf->main, DEBUG_ARANGES, 0); cursor_left(&all);) {
        struct cursor table = all;
        uint8_t offset_size = dwarf_enter_table(&table);
        read_aranges_table(dwarf, table, all.at, offset_size);
        cursor_seek(&all, table.size);
    }
}

/* The parts of .gdb_index that come before its names, which are the bulk of it. */
struct gdb_index {
    struct cursor units, addresses;
};

static bool open_gdb_index(const struct image *image, struct gdb_index *index) {
    enum { OLDEST = 7, NEWEST = 9, HEADER_SIZE = 20 };
    struct cursor all = image_unloaded_section(image, ".gdb_index");
    all.big_endian = false; /* on every CPU */
    if (!image_load(image, &all, HEADER_SIZE))
        return false;
    uint32_t version = cursor_u32(&all), units = cursor_u32(&all), types = cursor_u32(&all);
    uint32_t addresses = cursor_u32(&all), names = cursor_u32(&all);
    *index = (struct gdb_index){cursor_range(&all, units, types - units),
                                cursor_range(&all, addresses, names - addresses)};
    return version >= OLDEST && version <= NEWEST && image_load(image, &all, names);
}

static void read_gdb_index(struct dwarf *dwarf) {
    struct gdb_index index;
    if (!open_gdb_index(dwarf->main->image, &index))
        return;
    while (cursor_left(&index.addresses)) {
        uint64_t start = cursor_u64(&index.addresses), end = cursor_u64(&index.addresses);
        struct cursor entry = index.units; /* an offset and a length */
        cursor_skip(&entry, cursor_u32(&index.addresses) * (uint64_t)(2 * sizeof(uint64_t)));
        struct unit *unit = unit_with_code_at(dwarf, cursor_u64(&entry));
        if (unit)
            add_range(&dwarf->hinted_ranges, unit, start, end);
    }
    dwarf_allocated(dwarf, ranges_sort(&dwarf->hinted_ranges));
}

/* clang leaves its units out of .debug_aranges. */
static bool must_be_asked(const struct unit *unit) {
    return has_code(unit) && !unit->is_in_aranges;
}

static void ask_units(struct dwarf *dwarf) {
    vec_each (unit, &dwarf->main->units) {
        struct die root;
        bool is_in_use = unit->has_read_root;
        if (must_be_asked(unit) && unit_read_root(unit, &root))
            die_add_ranges(&root, &dwarf->unit_ranges, id_of(unit));
        if (!is_in_use)
            abbreviations_free(&unit->abbreviations);
    }
    dwarf_allocated(dwarf, ranges_sort(&dwarf->unit_ranges));
    dwarf->has_asked_units = true;
}

void dwarf_index_units(struct dwarf *dwarf) {
    file_list_units(dwarf->main);
    read_aranges(dwarf);
    bool lacks_some = false;
    vec_each (unit, &dwarf->main->units)
        lacks_some |= must_be_asked(unit);
    if (lacks_some)
        read_gdb_index(dwarf);
    if (!dwarf->hinted_ranges.all.count)
        ask_units(dwarf);
}

static struct unit *find_unit(struct dwarf *dwarf, const struct ranges *ranges, uint64_t vaddr) {
    const struct range *range = ranges_find(ranges, vaddr);
    struct unit *unit = range ? vec_last(&dwarf->main->units) - range->id : NULL;
    struct die root;
    return unit && (unit->has_read_root || unit_read_root(unit, &root)) ? unit : NULL;
}

static bool unit_holds(struct unit *unit, uint64_t vaddr) {
    struct die root;
    if (!unit->has_own_ranges && unit_read_root(unit, &root)) {
        die_add_ranges(&root, &unit->own_ranges, 0);
        dwarf_allocated(unit->file->dwarf, ranges_sort(&unit->own_ranges));
    }
    unit->has_own_ranges = true;
    return ranges_find(&unit->own_ranges, vaddr);
}

/* .gdb_index is believed only where the unit agrees: mold 1.10 gets clang's DWARF 5 wrong. */
struct unit *dwarf_unit_of(struct dwarf *dwarf, uint64_t vaddr) {
    struct unit *hinted = find_unit(dwarf, &dwarf->hinted_ranges, vaddr);
    if (hinted && unit_holds(hinted, vaddr))
        return hinted;
    if (!dwarf->has_asked_units)
        ask_units(dwarf);
    return find_unit(dwarf, &dwarf->unit_ranges, vaddr);
}
