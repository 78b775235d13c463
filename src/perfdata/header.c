/* A header's lists: events, build ids, name tables and labels. */
#include "perfdata/header.h"

#include "base/error.h"

perch_header *header_new(void) {
    perch_header *header = calloc(1, sizeof *header);
    if (header)
        header->big_endian = HOST_BIG_ENDIAN;
    return header;
}

void header_free(perch_header *header) {
    if (!header)
        return;
    vec_each (table, &header->name_tables)
        name_table_free(*table);
    vec_free(&header->name_tables);
    vec_free(&header->unplaced_tables);
    vec_free(&header->labels);
    vec_free(&header->build_ids);
    map_free(&header->build_id_by_path);
    tracing_free(&header->tracing);
    event_list_free(&header->events);
    arena_free(&header->arena);
    free(header);
}

int perch_header_new(perch_header **header, perch_error *error) {
    *header = header_new();
    return *header ? 0 : fail_memory(error);
}

void perch_header_free(perch_header *header) {
    header_free(header);
}

bool perch_header_is_big_endian(const perch_header *header) {
    return header->big_endian;
}

bool perch_header_wall_time(const perch_header *header, uint64_t time, int64_t *wall) {
    *wall = (int64_t)(time + (uint64_t)header->wall_clock_offset);
    return header->has_wall_clock;
}

/* Events */

static bool link_format(perch_header *header, perch_event *event) {
    if (event->attr.type != PERF_TYPE_TRACEPOINT || event->format)
        return true;
    event->format = tracing_find(&header->tracing, event->attr.config);
    if (!event->format || event->is_named)
        return true;
    const perch_format_info *format = perch_format_get_info(event->format);
    const char *name = arena_format(&header->arena, "%s:%s", format->system, format->name);
    bool renamed = name && event_rename(event, name);
    event->is_named = false;
    return renamed;
}

bool header_link_formats(perch_header *header) {
    vec_each (event, &header->events.all)
        if (!link_format(header, *event))
            return false;
    return true;
}

bool header_add_ids(perch_header *header, perch_event *event, struct cursor ids) {
    while (cursor_left(&ids) >= sizeof(uint64_t)) {
        uint64_t id = cursor_u64(&ids);
        if (!event_list_find(&header->events, id) && !event_list_add_id(&header->events, event, id))
            return false;
    }
    return true;
}

perch_event *header_add_event(perch_header *header, const struct attr *attr, struct cursor ids) {
    perch_event *event = event_list_add(&header->events, attr, NULL);
    return event && header_add_ids(header, event, ids) && link_format(header, event) ? event : NULL;
}

bool header_name_event(perch_event *event, struct span name) {
    if (!name.length)
        return true;
    /* A name that was lent must not move when a pipe repeats it. */
    if (span_equals(name, event->name)) {
        event->is_named = true;
        return true;
    }
    AUTO_FREE char *text = strndup(name.start, name.length);
    return text && event_rename(event, text);
}

int perch_header_add_event(perch_header *header, const char *name, const void *attr,
                           const uint64_t *ids, size_t id_count, const perch_event **event,
                           perch_error *error) {
    struct attr decoded;
    if (!attr_from_host(attr, &decoded))
        return fail(error, PERCH_INVALID, "the attr's `size` is not set");
    perch_event *added = header_add_event(
        header, &decoded, cursor_over(ids, id_count * sizeof *ids, HOST_BIG_ENDIAN));
    if (!added || (name && !event_rename(added, name)))
        return fail_memory(error);
    if (event)
        *event = added;
    return 0;
}

const perch_event *perch_header_event(const perch_header *header, size_t index) {
    return index < header->events.all.count ? header->events.all.items[index] : NULL;
}

const perch_event *perch_header_find_event(const perch_header *header, uint64_t id) {
    return event_list_find(&header->events, id);
}

size_t perch_header_event_count(const perch_header *header) {
    return header->events.all.count;
}

bool perch_header_has_event_names(const perch_header *header) {
    vec_each (event, &header->events.all)
        if ((*event)->is_named)
            return true;
    return false;
}

const perch_format *perch_event_format(const perch_event *event) {
    return event->format;
}

const perch_format *perch_header_format(const perch_header *header, size_t index) {
    return index < header->tracing.formats.count ? header->tracing.formats.items[index] : NULL;
}

const char *perch_header_tracing_text(const perch_header *header, perch_tracing_part part) {
    return (unsigned)part < TRACING_PART_COUNT ? header->tracing.parts[part] : NULL;
}

/* Build ids */

static uint64_t hash_path(const char *path) {
    return hash_bytes(path, strlen(path));
}

static bool is_guest(const struct header_build_id *entry) {
    unsigned mode = entry->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    return mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
}

/* Of the entries for a path the last counts, but a guest's never hides the host's. */
static bool index_build_id(perch_header *header, size_t index) {
    const struct header_build_id *entry = &header->build_ids.items[index];
    uint64_t hash = hash_path(entry->path);
    return (is_guest(entry) && map_get(&header->build_id_by_path, hash)) ||
           map_put(&header->build_id_by_path, hash, index + 1);
}

bool header_index_build_ids(perch_header *header) {
    map_free(&header->build_id_by_path);
    for (size_t i = 0; i < header->build_ids.count; i++)
        if (!index_build_id(header, i))
            return false;
    return true;
}

bool header_add_build_id(perch_header *header, const struct header_build_id *entry) {
    struct header_build_id copy = *entry;
    copy.path = arena_text(&header->arena, entry->path, strlen(entry->path));
    return copy.path && vec_push(&header->build_ids, copy) &&
           index_build_id(header, header->build_ids.count - 1);
}

bool header_set_build_id(perch_header *header, const struct header_build_id *entry) {
    if (!header_find_build_id(header, entry->path))
        return header_add_build_id(header, entry);
    vec_each (known, &header->build_ids)
        if (text_equal(known->path, entry->path))
            known->id = entry->id;
    return true;
}

const perch_build_id *header_find_build_id(const perch_header *header, const char *path) {
    uint64_t place = map_get(&header->build_id_by_path, hash_path(path));
    if (!place || place > header->build_ids.count)
        return NULL;
    const struct header_build_id *entry = &header->build_ids.items[place - 1];
    return text_equal(entry->path, path) ? &entry->id : NULL;
}

bool perch_header_build_id(const perch_header *header, size_t index, const char **path,
                           perch_build_id *id) {
    if (index >= header->build_ids.count)
        return false;
    *path = header->build_ids.items[index].path;
    *id = header->build_ids.items[index].id;
    return true;
}

bool perch_header_find_build_id(const perch_header *header, const char *path, perch_build_id *id) {
    const perch_build_id *found = header_find_build_id(header, path);
    *id = found ? *found : (perch_build_id){0};
    return found;
}

int perch_header_set_build_id(perch_header *header, const char *path, const perch_build_id *id,
                              perch_error *error) {
    if (id->size > sizeof id->bytes)
        return fail(error, PERCH_INVALID, "a build id has at most %zu bytes", sizeof id->bytes);
    bool in_kernel = text_starts_with(path, "[kernel.") || strstr(path_name(path), ".ko");
    struct header_build_id entry = {path, *id, -1,
                                    in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER};
    return header_set_build_id(header, &entry) ? 0 : fail_memory(error);
}

/* Names and labels */

bool header_add_name_table(perch_header *header, struct name_table *table) {
    if (vec_push(&header->name_tables, table))
        return true;
    name_table_free(table);
    return false;
}

bool perch_header_label(const perch_header *header, size_t index, const char **key,
                        const char **value) {
    if (index >= header->labels.count)
        return false;
    *key = header->labels.items[index].key;
    *value = header->labels.items[index].value;
    return true;
}

int perch_header_set_label(perch_header *header, const char *key, const char *value,
                           perch_error *error) {
    enum { MAX_LABELS = 1024 };
    struct header_label label = {arena_text(&header->arena, key, strlen(key)),
                                 arena_text(&header->arena, value, strlen(value))};
    if (!label.key || !label.value)
        return fail_memory(error);
    vec_each (known, &header->labels) {
        if (text_equal(known->key, key)) {
            *known = label;
            return 0;
        }
    }
    if (header->labels.count == MAX_LABELS)
        return fail(error, PERCH_TOO_LARGE, "a recording holds at most %d labels", MAX_LABELS);
    return vec_push(&header->labels, label) ? 0 : fail_memory(error);
}
