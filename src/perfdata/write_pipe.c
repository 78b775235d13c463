/* Pipe mode. The header travels as records: first as it is at the start, and last what changed. */
#include <errno.h>

#include "base/error.h"
#include "perfdata/feature_layouts.h"
#include "perfdata/sections.h"
#include "perfdata/writer_state.h"

/* An event with more ids than a record holds is sent again with the same first id. */
static void send_attr(const perch_event *event, struct out *out) {
    uint32_t attr_size = attr_stored_size(&event->attr);
    size_t most = (RECORD_MAX_SIZE - RECORD_HEADER_SIZE - attr_size) / sizeof(uint64_t) - 1;
    size_t first_count = MIN(event->ids.count, 1), sent = first_count;
    do {
        size_t count = MIN(event->ids.count - sent, most);
        out_record_header(out, PERCH_RECORD_HEADER_ATTR, 0,
                          RECORD_HEADER_SIZE + attr_size +
                              (first_count + count) * sizeof(uint64_t));
        attr_encode(&event->attr, out, attr_size);
        if (first_count)
            out_u64(out, event->ids.items[0]);
        for (; count; count--)
            out_u64(out, event->ids.items[sent++]);
    } while (sent < event->ids.count);
}

static int send_events(perch_writer *writer) {
    for (; writer->events_sent < writer->events.all.count; writer->events_sent++)
        send_attr(writer->events.all.items[writer->events_sent], &writer->records);
    return writer->records.status;
}

enum { FEATURE_RECORD_SIZE = RECORD_HEADER_SIZE + sizeof(uint64_t) };

static size_t padding_after(const struct out *bytes) {
    return -bytes->size % sizeof(uint64_t);
}

static void send_feature(unsigned number, const struct out *body, struct out *out) {
    size_t size = body->size + padding_after(body);
    if (number == PERCH_FEATURE_TRACING_DATA) {
        out_record_header(out, PERCH_RECORD_HEADER_TRACING_DATA, 0, FEATURE_RECORD_SIZE);
        out_u32(out, (uint32_t)size);
        out_u32(out, 0);
    } else {
        out_record_header(out, PERCH_RECORD_HEADER_FEATURE, 0, FEATURE_RECORD_SIZE + size);
        out_u64(out, number);
    }
    out_bytes(out, body->bytes, body->size);
    out_repeat(out, '\0', padding_after(body));
}

static bool fits_pipe(unsigned number, const struct out *body) {
    return (number == FEATURE_EVENT_DESCRIPTIONS || feature_layout(number)->in_pipes) &&
           FEATURE_RECORD_SIZE + body->size + padding_after(body) <= RECORD_MAX_SIZE;
}

/* Returns 1 if the header has the feature but a pipe cannot carry it, or a negative errno. */
static int send_if_changed(perch_writer *writer, unsigned number) {
    AUTO_OUT struct out body = writer_buffer(writer);
    if (!writer_encode_feature(writer, number, &body) || body.status)
        return body.status;
    if (number != PERCH_FEATURE_TRACING_DATA && !fits_pipe(number, &body))
        return body.size > 0;
    struct stored_part *part = &writer->features[number];
    if (stored_part_update(part, &body))
        send_feature(number, &part->bytes, &writer->records);
    return 0;
}

static int send_build_ids(perch_writer *writer) {
    for (size_t i = 0; i < writer->header->build_ids.count; i++) {
        const struct header_build_id *entry = &writer->header->build_ids.items[i];
        if (i == writer->build_ids_sent.count &&
            !vec_push(&writer->build_ids_sent, (perch_build_id){0}))
            return -ENOMEM;
        perch_build_id *sent = &writer->build_ids_sent.items[i];
        if (memcmp(sent, &entry->id, sizeof *sent) != 0)
            build_id_write(entry, PERCH_RECORD_HEADER_BUILD_ID, &writer->records);
        *sent = entry->id;
    }
    return 0;
}

/* The features that are not about a file's own layout. The first two have records of their own. */
static bool is_sent_as_feature(const perch_writer *writer, unsigned number) {
    return number > FEATURE_BUILD_IDS && number != FEATURE_AUXTRACE_INDEX &&
           !(writer->is_finished && number == FEATURE_COMPRESSION);
}

static int send_header(perch_writer *writer) {
    int status = send_events(writer);
    bool has_left_out = false;
    for (unsigned number = 0; status >= 0 && number < PERCH_FEATURE_LIMIT; number++) {
        status = is_sent_as_feature(writer, number) ? send_if_changed(writer, number) : 0;
        has_left_out |= status > 0 && number >= FEATURE_SIMPLEPERF_FILES;
    }
    if (!writer->is_finished)
        send_feature(FEATURE_END_OF_PERF_6_1, &(struct out){0}, &writer->records);
    else if (has_left_out)
        notify(writer->options.listener,
               "%s: stored names, labels and other additions to perf's format do not go through "
               "a pipe; write a file to keep them",
               writer->name);
    if (status >= 0)
        status = send_if_changed(writer, PERCH_FEATURE_TRACING_DATA);
    return status < 0 ? status : send_build_ids(writer);
}

static int store_pipe_records(perch_writer *writer, struct out *records) {
    return records->status
               ? records->status
               : output_write(&writer->output, writer->output.size, records->bytes, records->size);
}

static int finish_pipe(perch_writer *writer) {
    int status = send_header(writer);
    return status < 0 ? status : store_pipe_records(writer, &writer->records);
}

static int begin_pipe(perch_writer *writer) {
    out_u64(&writer->records, FILE_MAGIC);
    out_u64(&writer->records, PIPE_HEADER_SIZE);
    return finish_pipe(writer);
}

const struct writer_mode pipe_mode = {begin_pipe, send_events, store_pipe_records, finish_pipe};
