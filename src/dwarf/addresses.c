/* The addresses and address ranges of an entry. */
#include "dwarf/die.h"

/* Where ranges go, and the address that relative ones count from. */
struct collector {
    const struct unit *unit;
    struct ranges *ranges;
    size_t id;
    uint64_t base;
};

static uint64_t indexed_address(const struct unit *unit, uint64_t index) {
    unit = linked_unit(unit);
    struct cursor entry =
        file_section(unit->file, DEBUG_ADDR, unit->addr_base + index * unit->address_size);
    return cursor_unsigned(&entry, unit->address_size);
}

static bool is_address_index(uint64_t form) {
    return form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
           (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

uint64_t die_address(const struct die *die, enum attribute attribute) {
    bool is_index = die_has(die, attribute) && is_address_index(die->values[attribute].form);
    uint64_t number = die_number(die, attribute);
    return is_index ? indexed_address(die->unit, number) : number;
}

static void collect(const struct collector *to, uint64_t start, uint64_t end) {
    struct dwarf *dwarf = to->unit->file->dwarf;
    if (start >= dwarf->code_start)
        dwarf_allocated(dwarf, ranges_add(to->ranges, start, end, to->id));
}

/* Before DWARF 5: pairs of addresses. */
static void collect_pairs(struct collector *to, uint64_t offset) {
    const struct unit *unit = linked_unit(to->unit);
    uint64_t new_base = unit->address_size == sizeof(uint32_t) ? UINT32_MAX : UINT64_MAX;
    if (to->unit->skeleton)
        offset += unit->split_ranges_base;
    for (struct cursor list = file_section(unit->file, DEBUG_RANGES, offset);;) {
        uint64_t start = cursor_unsigned(&list, unit->address_size);
        uint64_t end = cursor_unsigned(&list, unit->address_size);
        if (!start && !end)
            return;
        if (start == new_base)
            to->base = end;
        else
            collect(to, to->base + start, to->base + end);
    }
}

/* Returns false at the end of the list. */
static bool collect_list_entry(struct collector *to, struct cursor *list) {
    const struct unit *unit = to->unit;
    uint64_t start;
    switch (cursor_u8(list)) {
    case DW_RLE_base_addressx:
        to->base = indexed_address(unit, cursor_uleb(list));
        return true;
    case DW_RLE_base_address:
        to->base = cursor_unsigned(list, unit->address_size);
        return true;
    case DW_RLE_offset_pair:
        start = to->base + cursor_uleb(list);
        collect(to, start, to->base + cursor_uleb(list));
        return true;
    case DW_RLE_startx_endx:
        start = indexed_address(unit, cursor_uleb(list));
        collect(to, start, indexed_address(unit, cursor_uleb(list)));
        return true;
    case DW_RLE_startx_length:
        start = indexed_address(unit, cursor_uleb(list));
        collect(to, start, start + cursor_uleb(list));
        return true;
    case DW_RLE_start_end:
        start = cursor_unsigned(list, unit->address_size);
        collect(to, start, cursor_unsigned(list, unit->address_size));
        return true;
    case DW_RLE_start_length:
        start = cursor_unsigned(list, unit->address_size);
        collect(to, start, start + cursor_uleb(list));
        return true;
    default:
        return false;
    }
}

static void collect_list(struct collector *to, struct value value) {
    const struct unit *unit = to->unit;
    bool is_index = value.form == DW_FORM_rnglistx;
    uint64_t offset =
        is_index ? unit->rnglists_base + value.number * unit->offset_size : value.number;
    struct cursor list = file_section(unit->file, DEBUG_RNGLISTS, offset);
    if (is_index)
        cursor_seek(&list, unit->rnglists_base + cursor_unsigned(&list, unit->offset_size));
    while (collect_list_entry(to, &list))
        continue;
}

bool die_add_ranges(const struct die *die, struct ranges *ranges, size_t id) {
    struct collector to = {die->unit, ranges, id, linked_unit(die->unit)->base_address};
    size_t count_before = ranges->all.count;
    if (die_has(die, AT_RANGES) && die->unit->version >= 5) {
        collect_list(&to, die->values[AT_RANGES]);
    } else if (die_has(die, AT_RANGES)) {
        collect_pairs(&to, die_number(die, AT_RANGES));
    } else if (die_has(die, AT_LOW_PC) && die_has(die, AT_HIGH_PC)) {
        uint64_t form = die->values[AT_HIGH_PC].form;
        bool is_length = form != DW_FORM_addr && !is_address_index(form);
        uint64_t start = die_address(die, AT_LOW_PC), end = die_address(die, AT_HIGH_PC);
        collect(&to, start, is_length ? start + end : end);
    }
    return ranges->all.count > count_before;
}
