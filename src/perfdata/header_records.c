#include "perfdata/header_records.h"

#include "base/error.h"
#include "perfdata/sections.h"

bool is_header_record(uint32_t type) {
    return (type >= PERCH_RECORD_HEADER_ATTR && type <= PERCH_RECORD_HEADER_BUILD_ID) ||
           type == PERCH_RECORD_HEADER_FEATURE || type == SIMPLEPERF_KERNEL_SYMBOL ||
           type == SIMPLEPERF_EVENT_ID || type == SIMPLEPERF_TRACING_DATA;
}

/* Pipes repeat attrs. One without ids is told apart by its content. */
static perch_event *find_repeated(const perch_header *header, const struct attr *attr,
                                  struct cursor ids) {
    if (cursor_left(&ids) >= sizeof(uint64_t))
        return event_list_find(&header->events, cursor_u64(&ids));
    vec_each (event, &header->events.all)
        if (memcmp(&(*event)->attr, attr, sizeof *attr) == 0)
            return *event;
    return NULL;
}

static int read_attr(perch_header *header, struct cursor body, perch_error *error) {
    struct attr attr;
    attr_decode(&body, &attr);
    if (body.failed)
        return section_status(&body, error);
    perch_event *known = find_repeated(header, &attr, body);
    if (known)
        return header_add_ids(header, known, body) ? 0 : fail_memory(error);
    if (header->events.all.count == MAX_EVENTS)
        return fail(error, PERCH_TOO_LARGE, "there are more than %d events", MAX_EVENTS);
    return header_add_event(header, &attr, body) ? 0 : fail_memory(error);
}

static int read_event_update(perch_header *header, struct cursor body, perch_error *error) {
    enum { UPDATE_NAME = 2 };
    uint64_t what = cursor_u64(&body);
    perch_event *event = event_list_find(&header->events, cursor_u64(&body));
    struct span name = cursor_padded_text(&body, cursor_left(&body));
    if (what == UPDATE_NAME && event && !event->is_named && !header_name_event(event, name))
        return fail_memory(error);
    return 0;
}

static int read_feature(perch_header *header, struct cursor body, const perch_listener *listener,
                        perch_error *error) {
    uint64_t number = cursor_u64(&body);
    /* The end of the features is marked by the first number that the recorder did not know. */
    if (!cursor_left(&body) || number >= PERCH_FEATURE_LIMIT)
        return section_status(&body, error);
    return section_read(header, (unsigned)number, cursor_slice(&body, cursor_left(&body)), listener,
                        error);
}

static int read_kallsyms(perch_header *header, struct cursor body, perch_error *error) {
    struct span text = cursor_counted_text(&body);
    if (body.failed)
        return section_status(&body, error);
    header->kallsyms = arena_text(&header->arena, text.start, text.length);
    return header->kallsyms ? 0 : fail_memory(error);
}

static int read_event_ids(perch_header *header, struct cursor body, perch_error *error) {
    for (uint64_t left = cursor_u64(&body); left && !body.failed; left--) {
        uint64_t index = cursor_u64(&body);
        struct cursor id = cursor_slice(&body, sizeof(uint64_t));
        if (index < header->events.all.count &&
            !header_add_ids(header, header->events.all.items[index], id))
            return fail_memory(error);
    }
    return section_status(&body, error);
}

int header_record_read(perch_header *header, const struct frame *frame,
                       const perch_listener *listener, perch_error *error) {
    bool big_endian = header->big_endian;
    struct cursor body = frame_body(frame, big_endian);
    switch (frame->type) {
    case PERCH_RECORD_HEADER_ATTR:
        return read_attr(header, body, error);
    case PERCH_RECORD_HEADER_EVENT_TYPE:
        return event_type_read(header, body) ? 0 : fail_memory(error);
    case PERCH_RECORD_HEADER_TRACING_DATA:
        body = frame->payload_size
                   ? cursor_over(frame->bytes + frame->size, frame->payload_size, big_endian)
                   : cursor_slice(&body, cursor_u32(&body));
        return section_read(header, PERCH_FEATURE_TRACING_DATA, body, listener, error);
    case PERCH_RECORD_HEADER_BUILD_ID:
        return build_ids_read(header, cursor_over(frame->bytes, frame->size, big_endian), error);
    case PERCH_RECORD_EVENT_UPDATE:
        return read_event_update(header, body, error);
    case PERCH_RECORD_HEADER_FEATURE:
        return read_feature(header, body, listener, error);
    case SIMPLEPERF_KERNEL_SYMBOL:
        return read_kallsyms(header, body, error);
    case SIMPLEPERF_EVENT_ID:
        return read_event_ids(header, body, error);
    case SIMPLEPERF_TRACING_DATA:
        body = cursor_slice(&body, cursor_u32(&body));
        return section_read(header, PERCH_FEATURE_TRACING_DATA, body, listener, error);
    default:
        return 0;
    }
}
