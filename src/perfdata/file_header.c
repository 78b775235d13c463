#include "perfdata/file_header.h"

#include <inttypes.h>

#include "base/error.h"

enum { EVENT_TYPE_SIZE = 72 };

/* The recording, and room for the pieces of it that are looked at together. */
struct file {
    struct input *input;
    uint64_t size;
    bool big_endian;
    struct out table, item;
};

static struct cursor piece(struct file *file, struct file_section range, struct out *copy) {
    return input_range(file->input, range, file->big_endian, copy);
}

/* As much of the range as there is. */
static struct cursor up_to(struct file *file, uint64_t offset, uint64_t size, struct out *copy) {
    offset = MIN(offset, file->size);
    return piece(file, (struct file_section){offset, MIN(size, file->size - offset)}, copy);
}

static bool lacks_memory(const struct file *file) {
    return file->table.status || file->item.status;
}

struct file_header {
    uint64_t size, attr_entry_size;
    struct file_section attrs, data, event_types;
    struct feature_set features;
};

static struct feature_set read_feature_set(struct cursor *bytes) {
    struct feature_set set, halves_swapped;
    for (size_t i = 0; i < FEATURE_WORDS; i++) {
        set.words[i] = cursor_u64(bytes);
        halves_swapped.words[i] = set.words[i] << 32 | set.words[i] >> 32;
    }
    /* perf stores C longs, so on a 32-bit big-endian machine the low half comes first. Every perf
     * stores the host's name, and features from 32 up never come without those below. */
    bool is_32_bit = bytes->big_endian && (uint32_t)set.words[0] == 0 &&
                     feature_set_has(&halves_swapped, PERCH_FEATURE_HOSTNAME);
    return is_32_bit ? halves_swapped : set;
}

static int read_fixed_part(struct cursor file, struct file_header *fixed, perch_error *error) {
    cursor_skip(&file, MAGIC_SIZE);
    fixed->size = cursor_u64(&file);
    fixed->attr_entry_size = cursor_u64(&file);
    fixed->attrs = cursor_section(&file);
    fixed->data = cursor_section(&file);
    fixed->event_types = cursor_section(&file);
    /* The first perf had no features. */
    if (fixed->size >= FILE_HEADER_SIZE)
        fixed->features = read_feature_set(&file);
    if (file.failed)
        return fail(error, PERCH_DAMAGED, "it is cut short in its header, at offset %zu",
                    file.size);
    if (fixed->attr_entry_size < PERF_ATTR_SIZE_VER0 + SECTION_ENTRY_SIZE && fixed->attrs.size)
        return fail(error, PERCH_DAMAGED, "its header gives attrs an impossible size");
    return 0;
}

static int read_events(struct file *file, const struct file_header *fixed, perch_header *header,
                       perch_error *error) {
    struct cursor attrs = piece(file, fixed->attrs, &file->table);
    uint64_t id_bytes = 0;
    while (cursor_left(&attrs) && header->events.all.count < MAX_EVENTS) {
        struct cursor stored = cursor_slice(&attrs, fixed->attr_entry_size - SECTION_ENTRY_SIZE);
        struct file_section place = cursor_section(&attrs);
        struct cursor ids = piece(file, place.size ? place : (struct file_section){0}, &file->item);
        struct attr attr;
        attr_decode(&stored, &attr);
        id_bytes += ids.size;
        if (stored.failed || ids.failed || id_bytes > file->size)
            cursor_fail(&attrs);
        else if (!header_add_event(header, &attr, ids))
            return fail_memory(error);
    }
    if (lacks_memory(file))
        return fail_memory(error);
    if (attrs.failed)
        return fail(error, PERCH_DAMAGED,
                    "its events at offset %" PRIu64 " are cut short or damaged, so no record can "
                    "be read",
                    fixed->attrs.offset);
    if (cursor_left(&attrs))
        return fail(error, PERCH_TOO_LARGE, "it has more than %d events", MAX_EVENTS);

    struct cursor types = piece(file, fixed->event_types, &file->table);
    for (size_t i = 0; i < header->events.all.count && cursor_left(&types) >= EVENT_TYPE_SIZE; i++)
        if (!event_type_read(header, cursor_slice(&types, EVENT_TYPE_SIZE)))
            return fail_memory(error);
    return 0;
}

static int read_feature(struct file *file, unsigned number, struct file_section place,
                        perch_header *header, struct file_contents *contents,
                        const perch_listener *listener, perch_error *error) {
    struct cursor bytes = piece(file, place, &file->item);
    if (lacks_memory(file))
        return fail_memory(error);
    if (bytes.failed)
        return fail(error, PERCH_DAMAGED, "it lies past the end, so the file is cut short");
    if (number == FEATURE_SIMPLEPERF_FIRST_MAPS)
        contents->first_maps = place;
    if (number == FEATURE_SET_ASIDE)
        contents->set_aside = place;
    if (number == FEATURE_HIPERF_STACKS)
        return hiperf_stacks_read(&contents->stacks, bytes, error);
    return section_read(header, number, bytes, listener, error);
}

static int read_features(struct file *file, const struct feature_set *features, struct cursor table,
                         perch_header *header, struct file_contents *contents,
                         struct damage *damage, perch_error *error) {
    uint64_t total = 0;
    for (unsigned number = 0; number < PERCH_FEATURE_LIMIT; number++) {
        if (!feature_set_has(features, number))
            continue;
        perch_error cause;
        struct file_section place = cursor_section(&table);
        if (table.failed) {
            fail(&cause, PERCH_DAMAGED,
                 "it is cut short at offset %" PRIu64 ", before its features", file->size);
            return damage_report(damage, &cause, error);
        }
        /* Sections that overlap could make a small file take much memory. */
        total +=
            place.offset <= file->size && place.size <= file->size - place.offset ? place.size : 0;
        int status = total > file->size ? fail(&cause, PERCH_DAMAGED, "it overlaps another")
                                        : read_feature(file, number, place, header, contents,
                                                       damage->listener, &cause);
        if (status < 0) {
            fail_within(&cause, status, "feature %u at offset %" PRIu64, number, place.offset);
            status = damage_report(damage, &cause, error);
        }
        if (status < 0)
            return status;
    }
    return 0;
}

/* While perch writes a file, a copy of its feature table follows the header. The table after the
 * data cannot be trusted then: each flush overwrites it before it updates the header. */
static bool find_spare_table(struct file *file, struct file_header *fixed, struct cursor *table) {
    if (!feature_set_has(&fixed->features, FEATURE_UNFINISHED))
        return false;
    size_t size = feature_table_size(&fixed->features);
    struct cursor spare = up_to(file, FILE_HEADER_SIZE, MAGIC_SIZE + size, &file->table);
    if (!span_equals(cursor_padded_text(&spare, MAGIC_SIZE), UNFINISHED_MAGIC))
        return false;
    *table = cursor_slice(&spare, size);

    /* If the file ends with the table, the last flush wrote all of its records. */
    struct cursor last = piece(file, (struct file_section){file->size - size, size}, &file->item);
    if (!table->failed && !last.failed && memcmp(last.bytes, table->bytes, size) == 0 &&
        file->size - size >= fixed->data.offset)
        fixed->data.size = file->size - size - fixed->data.offset;
    return true;
}

/* A killed perf leaves the data's size at 0, with records where the feature table should be. */
static bool was_killed(struct file *file, const struct file_header *fixed) {
    struct cursor table = up_to(file, fixed->data.offset, sizeof(uint64_t), &file->item);
    return fixed->data.size == 0 && cursor_left(&table) && cursor_u64(&table) > file->size;
}

static int read_all(struct file *file, perch_header *header, struct file_contents *contents,
                    struct damage *damage, perch_error *error) {
    struct file_header fixed = {0};
    struct cursor head = cursor_over(file->input->head, file->input->head_size, file->big_endian);
    int status = read_fixed_part(head, &fixed, error);
    if (status >= 0)
        status = read_events(file, &fixed, header, error);
    if (status < 0)
        return status;

    perch_error cause = {0};
    uint64_t start = MIN(fixed.data.offset, file->size), room = file->size - start;
    struct cursor table;
    bool is_unfinished = find_spare_table(file, &fixed, &table);
    if (!is_unfinished)
        table = up_to(file, start + MIN(fixed.data.size, room), feature_table_size(&fixed.features),
                      &file->table);
    if (is_unfinished) {
        fail(&cause, PERCH_DAMAGED,
             "it was not finished: its recorder stopped early, or still runs");
    } else if (was_killed(file, &fixed)) {
        fail(&cause, PERCH_DAMAGED, "it was not finished: its recorder was killed, or still runs");
        fixed.data.size = room;
        fixed.features = (struct feature_set){0};
    } else if (fixed.data.size > room || fixed.data.offset > file->size) {
        fail(&cause, PERCH_DAMAGED, "it is cut short at offset %" PRIu64 ", within its records",
             file->size);
    }
    if (lacks_memory(file))
        return fail_memory(error);
    contents->data = (struct file_section){start, MIN(fixed.data.size, room)};
    status = cause.code ? damage_report(damage, &cause, error) : 0;
    if (status < 0)
        return status;
    return read_features(file, &fixed.features, table, header, contents, damage, error);
}

int file_header_read(struct input *input, perch_header *header, struct file_contents *contents,
                     struct damage *damage, perch_error *error) {
    struct file file = {input, input->size, header->big_endian};
    int status = read_all(&file, header, contents, damage, error);
    out_free(&file.table);
    out_free(&file.item);
    return status;
}
