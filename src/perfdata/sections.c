#include "perfdata/sections.h"

#include <limits.h>

#include "base/error.h"
#include "perfdata/dialects.h"
#include "perfdata/feature_layouts.h"
#include "perfdata/features.h"
#include "perfdata/own_sections.h"

int section_status(const struct cursor *bytes, perch_error *error) {
    return bytes->failed ? fail(error, PERCH_DAMAGED, "it is shorter than its content") : 0;
}

/* Build ids */

enum {
    BUILD_ID_FIELD_SIZE = 24, /* the id, its size and padding */
    BUILD_ID_PATH_OFFSET = RECORD_HEADER_SIZE + sizeof(int32_t) + BUILD_ID_FIELD_SIZE,
};

/* Before perf 2.6.35 an entry had no pid, so its path began four bytes earlier. */
static bool entries_lack_pid(struct cursor bytes) {
    cursor_skip(&bytes, BUILD_ID_PATH_OFFSET - sizeof(int32_t));
    return text_equal(cursor_string(&bytes), "[kernel.kallsyms]");
}

int build_ids_read(perch_header *header, struct cursor bytes, perch_error *error) {
    bool has_pid = !entries_lack_pid(bytes);
    while (cursor_left(&bytes) >= RECORD_HEADER_SIZE) {
        cursor_u32(&bytes);
        struct header_build_id entry = {.misc = cursor_u16(&bytes)};
        uint16_t size = cursor_u16(&bytes);
        if (size == 0) /* padding */
            break;
        struct cursor body = cursor_slice(&bytes, (uint64_t)size - RECORD_HEADER_SIZE);
        entry.pid = has_pid ? (int32_t)cursor_u32(&body) : -1;
        struct cursor field = cursor_slice(&body, BUILD_ID_FIELD_SIZE);
        struct span path = cursor_padded_text(&body, cursor_left(&body));
        if (body.failed)
            return section_status(&body, error);

        entry.id.size = sizeof entry.id.bytes;
        if (entry.misc & MISC_BUILD_ID_SIZE)
            entry.id.size = MIN(entry.id.size, field.bytes[sizeof entry.id.bytes]);
        cursor_copy(&field, entry.id.bytes, entry.id.size);
        AUTO_FREE char *text = strndup(path.start, path.length);
        entry.path = text;
        if (!text || !header_add_build_id(header, &entry))
            return fail_memory(error);
    }
    return 0;
}

void build_id_write(const struct header_build_id *entry, uint32_t type, struct out *out) {
    size_t length = strnlen(entry->path, PATH_MAX - 1);
    size_t size = align_up(BUILD_ID_PATH_OFFSET + length + 1, sizeof(uint64_t));
    out_record_header(out, type, entry->misc | MISC_BUILD_ID_SIZE, size);
    out_u32(out, (uint32_t)entry->pid);
    uint8_t field[BUILD_ID_FIELD_SIZE] = {0};
    memcpy(field, entry->id.bytes, sizeof entry->id.bytes);
    field[sizeof entry->id.bytes] = entry->id.size;
    out_bytes(out, field, sizeof field);
    out_bytes(out, entry->path, length);
    out_repeat(out, '\0', size - BUILD_ID_PATH_OFFSET - length);
}

/* Events */

bool event_type_read(perch_header *header, struct cursor bytes) {
    uint64_t config = cursor_u64(&bytes);
    struct span name = cursor_padded_text(&bytes, cursor_left(&bytes));
    vec_each (event, &header->events.all)
        if (!(*event)->is_named && (*event)->attr.config == config)
            return header_name_event(*event, name);
    return true;
}

/* A description belongs to the event with its first id, or else to the one in its position. */
static perch_event *described_event(perch_header *header, size_t position, const struct attr *attr,
                                    struct cursor ids) {
    struct cursor first = ids;
    perch_event *event = event_list_find(&header->events, cursor_u64(&first));
    if (event && !first.failed)
        return event;
    if (position < header->events.all.count)
        return header->events.all.items[position];
    return header_add_event(header, attr, ids);
}

static int event_descriptions_read(perch_header *header, struct cursor bytes, perch_error *error) {
    uint32_t count = cursor_u32(&bytes);
    uint32_t attr_size = cursor_u32(&bytes);
    if (count > MAX_EVENTS)
        return fail(error, PERCH_DAMAGED, "it claims more than %d events", MAX_EVENTS);
    for (uint32_t i = 0; i < count; i++) {
        struct cursor attr_bytes = cursor_slice(&bytes, attr_size);
        uint64_t id_count = cursor_u32(&bytes);
        struct span name = cursor_counted_text(&bytes);
        struct cursor ids = cursor_slice(&bytes, id_count * sizeof(uint64_t));
        if (bytes.failed)
            break;
        struct attr attr;
        attr_decode(&attr_bytes, &attr);
        perch_event *event = described_event(header, i, &attr, ids);
        if (!event || !header_add_ids(header, event, ids) || !header_name_event(event, name))
            return fail_memory(error);
    }
    return section_status(&bytes, error);
}

uint32_t events_attr_size(const struct event_list *events) {
    uint32_t size = attr_stored_size(&(struct attr){0});
    vec_each (event, &events->all)
        size = MAX(size, attr_stored_size(&(*event)->attr));
    return size;
}

void event_descriptions_write(const struct event_list *events, struct out *out) {
    uint32_t attr_size = events_attr_size(events);
    out_u32(out, (uint32_t)events->all.count);
    out_u32(out, attr_size);
    vec_each (each, &events->all) {
        const perch_event *event = *each;
        attr_encode(&event->attr, out, attr_size);
        out_u32(out, (uint32_t)event->ids.count);
        out_counted_text(out, event->name);
        vec_each (id, &event->ids)
            out_u64(out, *id);
    }
}

/* For a section that says how to read the records, and so is the reader's business. */
static int pass_over(perch_header *header, struct cursor bytes, perch_error *error) {
    (void)header, (void)bytes, (void)error;
    return 0;
}

static section_reader *const converters[PERCH_FEATURE_LIMIT] = {
    [FEATURE_BUILD_IDS] = build_ids_read,
    [FEATURE_EVENT_DESCRIPTIONS] = event_descriptions_read,
    [FEATURE_SIMPLEPERF_FILES] = simpleperf_read_files,
    [FEATURE_SIMPLEPERF_FILES2] = simpleperf_read_files2,
    [FEATURE_SIMPLEPERF_FIRST_MAPS] = pass_over,
    [FEATURE_HIPERF_SYMBOLS] = hiperf_read_symbols,
    [FEATURE_HIPERF_STACKS] = pass_over,
    [FEATURE_UNFINISHED] = pass_over,
    [FEATURE_SET_ASIDE] = pass_over,
    [FEATURE_NAMES] = names_read,
    [FEATURE_CPU_TIME] = cpu_time_read,
    [FEATURE_LABELS] = labels_read,
    [FEATURE_KALLSYMS] = kallsyms_section_read,
};

bool section_is_converted(unsigned number) {
    return converters[number];
}

int section_read(perch_header *header, unsigned number, struct cursor bytes,
                 const perch_listener *listener, perch_error *error) {
    if (converters[number])
        return converters[number](header, bytes, error);
    if (number == PERCH_FEATURE_COMMAND_LINE && hiperf_is_command_line(bytes))
        return hiperf_read_command_line(header, bytes, error);
    /* A recorder that could not find something out leaves its section empty. */
    const struct member *members = feature_layout(number)->members;
    if (!cursor_left(&bytes) && members && members->kind != MEMBER_END)
        return 0;
    int status = feature_store(header, number, bytes, listener, error);
    if (status >= 0 && number == FEATURE_SIMPLEPERF_META && !simpleperf_name_events(header))
        return fail_memory(error);
    return status;
}
