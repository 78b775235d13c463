#include "dwarf/name_index.h"

#include "dwarf/die.h"

enum { DW_IDX_COMPILE_UNIT = 1, DW_IDX_DIE_OFFSET = 3 };

/* They bound the work for one function. What lies beyond them is left to the walk. */
enum { MAX_ENTRIES = 64, MAX_CHAIN = 64, MAX_ABBREVIATION_BYTES = 2048 };

struct name_index {
    uint8_t offset_size;
    uint32_t bucket_count;
    struct cursor units, buckets, hashes, entry_offsets, abbreviations, entries;
};

/* Finds the parts of the table under the cursor, and steps over it. Only its header is loaded. */
static bool read_table(const struct image *image, struct cursor *all, struct name_index *index) {
    enum { MAX_HEADER_SIZE = 44, VERSION = 5 };
    struct cursor table = *all;
    if (!image_load(image, &table, MAX_HEADER_SIZE))
        cursor_fail(&table);
    uint64_t word = index->offset_size = dwarf_enter_table(&table);
    cursor_seek(all, table.size);
    uint16_t version = cursor_u16(&table);
    cursor_u16(&table); /* padding */
    uint64_t units = cursor_u32(&table), local_types = cursor_u32(&table);
    uint64_t foreign_types = cursor_u32(&table);
    index->bucket_count = cursor_u32(&table);
    uint64_t names = cursor_u32(&table), abbreviation_bytes = cursor_u32(&table);
    cursor_skip(&table, align_up(cursor_u32(&table), sizeof(uint32_t))); /* the producer's name */
    index->units = cursor_slice(&table, units * word);
    cursor_skip(&table, local_types * word + foreign_types * sizeof(uint64_t));
    index->buckets = cursor_slice(&table, index->bucket_count * (uint64_t)sizeof(uint32_t));
    index->hashes = cursor_slice(&table, names * sizeof(uint32_t));
    cursor_skip(&table, names * word); /* the names themselves */
    index->entry_offsets = cursor_slice(&table, names * word);
    index->abbreviations = cursor_slice(&table, abbreviation_bytes);
    index->entries = cursor_slice(&table, cursor_left(&table));
    return !table.failed && version == VERSION && index->bucket_count &&
           abbreviation_bytes <= MAX_ABBREVIATION_BYTES;
}

static void give_to_units(struct dwarf *dwarf, const struct name_index *index) {
    struct cursor list = index->units;
    if (!image_load(dwarf->main->image, &list, UINT64_MAX))
        return;
    for (uint32_t number = 0; cursor_left(&list); number++) {
        struct unit *unit = file_find_unit(dwarf->main, cursor_unsigned(&list, index->offset_size));
        if (unit) {
            unit->name_index = index;
            unit->number_in_index = number;
        }
    }
}

/* Most linkers just put the tables of the units one after another. */
void dwarf_find_name_indexes(struct dwarf *dwarf) {
    const struct image *image = dwarf->main->image;
    const struct section *section = image_find_section(image, ".debug_names");
    /* Inflating all the tables would cost more than walking the units that were hit. */
    if (!section || section_is_compressed(section))
        return;
    struct name_index index;
    for (struct cursor all = image_unloaded_section(image, section->name);
         cursor_left(&all) && read_table(image, &all, &index);) {
        const struct name_index *kept = arena_copy(&dwarf->name_indexes, &index, sizeof index);
        if (dwarf_allocated(dwarf, kept))
            give_to_units(dwarf, kept);
    }
}

/* Bernstein's, without case. A name beyond ASCII may be folded otherwise, and is then not found. */
static uint32_t hash_name(const char *name) {
    uint32_t hash = 5381;
    for (const uint8_t *at = (const uint8_t *)name; *at; at++)
        hash = hash * 33 + (*at >= 'A' && *at <= 'Z' ? *at + 'a' - 'A' : *at);
    return hash;
}

/* 0 if there is no such item. */
static uint64_t item_at(const struct image *image, struct cursor array, uint64_t i, size_t size) {
    cursor_skip(&array, i * size);
    return image_load(image, &array, size) ? cursor_unsigned(&array, size) : 0;
}

/* The cursor stands at the abbreviation's tag, or has failed. */
static struct cursor find_abbreviation(struct cursor all, uint64_t code) {
    for (uint64_t found; (found = cursor_uleb(&all));) {
        if (found == code)
            return all;
        cursor_uleb(&all); /* tag */
        for (bool has_more = true; has_more;) {
            has_more = cursor_uleb(&all);
            cursor_uleb(&all); /* form */
        }
    }
    cursor_fail(&all);
    return all;
}

struct entry {
    uint64_t tag, unit_number, die_offset;
};

/* Returns false at the end of a name's entries. */
static bool next_entry(const struct unit *unit, struct cursor *entries, struct entry *entry) {
    enum { MAX_ENTRY_SIZE = 128 };
    struct cursor fields = *entries;
    fields.size = MIN(fields.size, fields.at + MAX_ENTRY_SIZE);
    if (!image_load(unit->file->image, &fields, MAX_ENTRY_SIZE))
        return false;
    struct cursor layout = find_abbreviation(unit->name_index->abbreviations, cursor_uleb(&fields));
    *entry = (struct entry){cursor_uleb(&layout)};
    for (uint64_t name; (name = cursor_uleb(&layout));) {
        uint64_t value = value_read(unit, &fields, cursor_uleb(&layout)).number;
        if (name == DW_IDX_COMPILE_UNIT)
            entry->unit_number = value;
        else if (name == DW_IDX_DIE_OFFSET)
            entry->die_offset = value;
    }
    cursor_seek(entries, fields.at);
    return !layout.failed && !fields.failed;
}

static size_t find_under_name(const struct unit *unit, uint64_t name_number, uint64_t *offsets,
                              size_t most) {
    const struct name_index *index = unit->name_index;
    struct cursor entries = index->entries;
    cursor_seek(&entries,
                item_at(unit->file->image, index->entry_offsets, name_number, index->offset_size));
    size_t count = 0;
    struct entry entry;
    for (size_t i = 0; i < MAX_ENTRIES && count < most && next_entry(unit, &entries, &entry); i++)
        if (entry.tag == DW_TAG_subprogram && entry.unit_number == unit->number_in_index &&
            entry.die_offset)
            offsets[count++] = entry.die_offset;
    return count;
}

size_t name_index_find(const struct unit *unit, const char *symbol, uint64_t *offsets,
                       size_t most) {
    const struct name_index *index = unit->name_index;
    const struct image *image = unit->file->image;
    if (!index || !image_load(image, &index->abbreviations, UINT64_MAX))
        return 0;
    uint32_t hash = hash_name(symbol), bucket = hash % index->bucket_count;
    /* Names count from 1 here, and those of a bucket stand together. */
    uint64_t first = item_at(image, index->buckets, bucket, sizeof(uint32_t));
    for (uint64_t i = 0; first && i < MAX_CHAIN; i++) {
        uint64_t found = item_at(image, index->hashes, first - 1 + i, sizeof(uint32_t));
        if (found % index->bucket_count != bucket)
            break;
        if (found == hash)
            return find_under_name(unit, first - 1 + i, offsets, most);
    }
    return 0;
}
