/* Reading entries by their abbreviations. */
#include "dwarf/die.h"

struct field {
    uint32_t form;
    uint8_t attribute;
    int8_t size;
    uint16_t skips;   /* the bytes of a run of unused fields, which this one stands for; or 0 */
    int64_t constant; /* of DW_FORM_implicit_const */
};

struct abbreviation {
    uint64_t code;
    uint32_t tag;
    bool has_children;
    size_t first_field, field_count;
    int64_t size; /* of all the fields, or SIZE_VARIES */
};

static enum attribute attribute_for(uint64_t name) {
    switch (name) {
    case DW_AT_sibling:
        return AT_SIBLING;
    case DW_AT_name:
        return AT_NAME;
    case DW_AT_linkage_name:
    case DW_AT_MIPS_linkage_name:
        return AT_LINKAGE_NAME;
    case DW_AT_abstract_origin:
    case DW_AT_specification:
        return AT_ORIGIN;
    case DW_AT_low_pc:
        return AT_LOW_PC;
    case DW_AT_high_pc:
        return AT_HIGH_PC;
    case DW_AT_ranges:
        return AT_RANGES;
    case DW_AT_call_file:
        return AT_CALL_FILE;
    case DW_AT_call_line:
        return AT_CALL_LINE;
    case DW_AT_language:
        return AT_LANGUAGE;
    case DW_AT_comp_dir:
        return AT_FOLDER;
    case DW_AT_stmt_list:
        return AT_LINES;
    case DW_AT_addr_base:
    case DW_AT_GNU_addr_base:
        return AT_ADDR_BASE;
    case DW_AT_str_offsets_base:
        return AT_STR_OFFSETS_BASE;
    case DW_AT_rnglists_base:
        return AT_RNGLISTS_BASE;
    case DW_AT_dwo_name:
    case DW_AT_GNU_dwo_name:
        return AT_SPLIT_NAME;
    case DW_AT_GNU_dwo_id:
        return AT_SPLIT_ID;
    case DW_AT_GNU_ranges_base:
        return AT_SPLIT_RANGES_BASE;
    default:
        return AT_UNUSED;
    }
}

static bool may_lead_outside(struct field field) {
    if (field.attribute != AT_NAME && field.attribute != AT_LINKAGE_NAME &&
        field.attribute != AT_ORIGIN)
        return false;
    switch (field.form) {
    case DW_FORM_indirect:
    case DW_FORM_ref_addr:
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
        return true;
    default:
        return false;
    }
}

static bool add_field(struct abbreviations *all, struct abbreviation *abbreviation,
                      struct field field) {
    if (field.attribute == AT_UNUSED && field.size != SIZE_VARIES) {
        struct field *last = abbreviation->field_count ? vec_last(&all->fields) : NULL;
        field.skips = (uint8_t)field.size;
        if (last && last->skips && last->skips < INT16_MAX)
            return last->skips += field.skips;
        if (!field.skips)
            return true;
    }
    return vec_push(&all->fields, field) && ++abbreviation->field_count;
}

static bool read_fields(struct unit *unit, struct cursor *table,
                        struct abbreviation *abbreviation) {
    for (;;) {
        uint64_t name = cursor_uleb(table), form = cursor_uleb(table);
        if (!name && !form)
            return !table->failed;
        struct field field = {(uint32_t)form, attribute_for(name), (int8_t)form_size(unit, form)};
        unit->abbreviations.may_lead_outside |= may_lead_outside(field);
        if (form == DW_FORM_implicit_const)
            field.constant = cursor_sleb(table);
        if (!dwarf_allocated(unit->file->dwarf,
                             add_field(&unit->abbreviations, abbreviation, field)))
            return false;
        bool varies = abbreviation->size == SIZE_VARIES || field.size == SIZE_VARIES;
        abbreviation->size = varies ? SIZE_VARIES : abbreviation->size + field.size;
    }
}

static bool read_next_abbreviation(struct unit *unit) {
    struct abbreviations *known = &unit->abbreviations;
    uint64_t offset = known->all.count ? known->next_offset : unit->abbrev_offset;
    struct cursor table = file_section(unit->file, DEBUG_ABBREV, offset);
    struct abbreviation next = {cursor_uleb(&table), .first_field = known->fields.count};
    next.tag = (uint32_t)cursor_uleb(&table);
    next.has_children = cursor_u8(&table);
    if (!next.code || !read_fields(unit, &table, &next))
        return false;
    known->next_offset = table.at;
    return dwarf_allocated(unit->file->dwarf, vec_push(&known->all, next));
}

static const struct abbreviation *find_abbreviation(struct unit *unit, uint64_t code) {
    const struct abbreviations *known = &unit->abbreviations;
    /* Compilers number them from 1, in order. */
    if (code - 1 < known->all.count && known->all.items[code - 1].code == code)
        return &known->all.items[code - 1];
    for (size_t i = 0; i < known->all.count || read_next_abbreviation(unit); i++)
        if (known->all.items[i].code == code)
            return &known->all.items[i];
    return NULL;
}

bool unit_is_self_contained(struct unit *unit) {
    while (!unit->abbreviations.may_lead_outside && read_next_abbreviation(unit))
        continue;
    return !unit->abbreviations.may_lead_outside;
}

void abbreviations_free(struct abbreviations *abbreviations) {
    vec_free(&abbreviations->all);
    vec_free(&abbreviations->fields);
}

static void read_values(struct walk *walk, const struct abbreviation *abbreviation,
                        struct die *die) {
    const struct field *fields = walk->unit->abbreviations.fields.items;
    uint32_t present = 0;
    for (size_t i = abbreviation->first_field, end = i + abbreviation->field_count; i < end; i++) {
        const struct field *field = &fields[i];
        if (field->skips) {
            cursor_skip(&walk->entries, field->skips);
            continue;
        }
        struct value *value = &die->values[field->attribute];
        present |= 1U << field->attribute;
        if (field->size == sizeof(uint32_t))
            *value = (struct value){field->form, cursor_u32(&walk->entries)};
        else if (field->size == sizeof(uint8_t))
            *value = (struct value){field->form, cursor_u8(&walk->entries)};
        else if (field->size == sizeof(uint64_t))
            *value = (struct value){field->form, cursor_u64(&walk->entries)};
        else if (field->form == DW_FORM_implicit_const)
            *value = (struct value){DW_FORM_sdata, (uint64_t)field->constant};
        else
            *value = value_read(walk->unit, &walk->entries, field->form);
    }
    die->present = present;
}

struct walk walk_from(struct unit *unit, uint64_t offset) {
    struct cursor entries = file_section(unit->file, DEBUG_INFO, 0);
    entries.size = unit->end;
    cursor_seek(&entries, unit->start);
    if (!unit->is_loaded &&
        !(unit->is_loaded = image_load(unit->file->image, &entries, UINT64_MAX)))
        cursor_fail(&entries);
    cursor_seek(&entries, offset);
    return (struct walk){unit, entries};
}

static bool is_worth_a_stop(const struct abbreviation *abbreviation) {
    return abbreviation->has_children || abbreviation->tag == DW_TAG_subprogram ||
           abbreviation->tag == DW_TAG_inlined_subroutine;
}

/* Steps over one entry, or the zero that ends a list of children. Returns true if it is in `die`.
 */
static bool step(struct walk *walk, struct die *die) {
    bool is_first = !walk->has_begun;
    walk->has_begun = true;
    die->offset = walk->entries.at;
    uint64_t code = cursor_uleb(&walk->entries);
    if (!code) {
        walk->depth -= walk->depth > 0;
        return false;
    }
    const struct abbreviation *abbreviation = find_abbreviation(walk->unit, code);
    if (!abbreviation) {
        cursor_fail(&walk->entries);
        return false;
    }
    bool stops = is_first || is_worth_a_stop(abbreviation);
    if (stops || abbreviation->size == SIZE_VARIES)
        read_values(walk, abbreviation, die);
    else
        cursor_skip(&walk->entries, (uint64_t)abbreviation->size);

    die->unit = walk->unit;
    die->tag = abbreviation->tag;
    die->has_children = abbreviation->has_children;
    die->depth = walk->depth;
    walk->depth += abbreviation->has_children;
    return stops && !walk->entries.failed;
}

bool walk_next(struct walk *walk, struct die *die) {
    while (cursor_left(&walk->entries) && (walk->depth || !walk->has_begun))
        if (step(walk, die))
            return true;
    if (walk->entries.failed)
        walk->unit->file->dwarf->is_damaged = true;
    return false;
}

/* A walk that leaps gets no help from the CPU's own guesses. */
static void prefetch_entries(struct walk *walk) {
    enum { AHEAD = 2048 };
    size_t at = MAX(walk->prefetched, walk->entries.at);
    for (size_t end = MIN(walk->entries.at + AHEAD, walk->entries.size); at < end; at += CACHE_LINE)
        prefetch(walk->entries.bytes + at);
    walk->prefetched = at;
}

void walk_skip_children(struct walk *walk, const struct die *die) {
    if (!die->has_children)
        return;
    /* die_reference may read another unit, which another thread may have. */
    bool is_absolute = die_has(die, AT_SIBLING) && die->values[AT_SIBLING].form == DW_FORM_ref_addr;
    uint64_t sibling = die_number(die, AT_SIBLING) + (is_absolute ? 0 : walk->unit->start);
    if (sibling > walk->entries.at && sibling <= walk->unit->end) {
        cursor_seek(&walk->entries, sibling);
        prefetch_entries(walk);
        walk->depth = die->depth;
    }
    for (struct die child; cursor_left(&walk->entries) && walk->depth > die->depth;)
        step(walk, &child);
}

bool die_read(struct unit *unit, uint64_t offset, struct die *die) {
    struct walk walk = walk_from(unit, offset);
    return walk_next(&walk, die);
}

bool die_try(struct unit *unit, uint64_t offset, struct die *die) {
    struct walk walk = walk_from(unit, offset);
    return step(&walk, die);
}

bool die_read_root(struct unit *unit, struct die *die) {
    enum { USUAL_SIZE = 256 };
    struct walk walk = {unit, file_section(unit->file, DEBUG_INFO, unit->first_die)};
    walk.entries.size = MIN(unit->end, unit->first_die + USUAL_SIZE);
    return (image_load(unit->file->image, &walk.entries, USUAL_SIZE) && step(&walk, die)) ||
           die_read(unit, unit->first_die, die);
}
