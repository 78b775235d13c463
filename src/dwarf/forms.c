/* The forms in which an attribute is stored, and what they lead to. */
#include "dwarf/die.h"

int form_size(const struct unit *unit, uint64_t form) {
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_flag:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
        return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
        return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
        return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sup8:
    case DW_FORM_ref_sig8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_addr:
        return unit->address_size;
    case DW_FORM_ref_addr:
        return unit->version == 2 ? unit->address_size : unit->offset_size;
    case DW_FORM_sec_offset:
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
    case DW_FORM_GNU_ref_alt:
        return unit->offset_size;
    default:
        return SIZE_VARIES;
    }
}

/* A block is stepped over, since none of the attributes that are kept can be one. */
static uint64_t read_varying(struct cursor *cursor, uint64_t form) {
    uint64_t start = cursor->at;
    switch (form) {
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_str_index:
    case DW_FORM_GNU_addr_index:
        return cursor_uleb(cursor);
    case DW_FORM_sdata:
        return (uint64_t)cursor_sleb(cursor);
    case DW_FORM_string:
        cursor_string(cursor);
        return start;
    case DW_FORM_block:
    case DW_FORM_exprloc:
        cursor_skip(cursor, cursor_uleb(cursor));
        return 0;
    case DW_FORM_block1:
        cursor_skip(cursor, cursor_u8(cursor));
        return 0;
    case DW_FORM_block2:
        cursor_skip(cursor, cursor_u16(cursor));
        return 0;
    case DW_FORM_block4:
        cursor_skip(cursor, cursor_u32(cursor));
        return 0;
    default:
        cursor_fail(cursor);
        return 0;
    }
}

static uint64_t read_three_bytes(struct cursor *cursor) {
    uint64_t first = cursor_u8(cursor), rest = cursor_u16(cursor);
    return cursor->big_endian ? first << 16 | rest : rest << 8 | first;
}

struct value value_read(const struct unit *unit, struct cursor *cursor, uint64_t form) {
    struct value value = {form == DW_FORM_indirect ? cursor_uleb(cursor) : form};
    int size = form_size(unit, value.form);
    if (size == SIZE_VARIES)
        value.number = read_varying(cursor, value.form);
    else if (size == 3)
        value.number = read_three_bytes(cursor);
    else if (size == 0 || size > (int)sizeof value.number)
        cursor_skip(cursor, (uint64_t)size);
    else
        value.number = cursor_unsigned(cursor, (size_t)size);
    return value;
}

static const char *string_at(struct dwarf_file *file, enum dwarf_section section, uint64_t offset) {
    if (!file)
        return "";
    return image_string(file->image, file_section(file, section, offset));
}

static const char *indexed_string(const struct unit *unit, uint64_t index) {
    struct cursor entry = file_section(unit->file, DEBUG_STR_OFFSETS,
                                       unit->str_offsets_base + index * unit->offset_size);
    uint64_t offset = cursor_unsigned(&entry, unit->offset_size);
    return entry.failed ? "" : string_at(unit->file, DEBUG_STR, offset);
}

const char *value_string(const struct unit *unit, enum dwarf_section home, struct value value) {
    switch (value.form) {
    case DW_FORM_string:
        return string_at(unit->file, home, value.number);
    case DW_FORM_strp:
        return string_at(unit->file, DEBUG_STR, value.number);
    case DW_FORM_line_strp:
        return string_at(unit->file, DEBUG_LINE_STR, value.number);
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
        return string_at(dwarf_shared_file(unit->file->dwarf), DEBUG_STR, value.number);
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
    case DW_FORM_GNU_str_index:
        return indexed_string(unit, value.number);
    default:
        return "";
    }
}

const char *die_string(const struct die *die, enum attribute attribute) {
    return die_has(die, attribute) ? value_string(die->unit, DEBUG_INFO, die->values[attribute])
                                   : "";
}

struct unit *die_reference(const struct die *die, enum attribute attribute, uint64_t *offset) {
    struct dwarf_file *shared;
    *offset = die_number(die, attribute);
    switch (die_has(die, attribute) ? die->values[attribute].form : 0) {
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref4:
    case DW_FORM_ref8:
    case DW_FORM_ref_udata:
        *offset += die->unit->start;
        return die->unit;
    case DW_FORM_ref_addr:
        return file_unit_at(die->unit->file, *offset);
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
    case DW_FORM_GNU_ref_alt:
        shared = dwarf_shared_file(die->unit->file->dwarf);
        return shared ? file_unit_at(shared, *offset) : NULL;
    default:
        return NULL;
    }
}
