#include "base/error.h"
#include "records/codec.h"
#include "records/layout.h"

enum { WORD_SIZE = 8, SIZE_OFFSET = 6 };

static void set_size(struct out *out, size_t start, size_t size) {
    uint16_t stored = out->big_endian == HOST_BIG_ENDIAN ? size : __builtin_bswap16(size);
    memcpy(out->bytes + start + SIZE_OFFSET, &stored, sizeof stored);
}

/* Returns what is wrong with the record's members, or NULL. */
static const char *encode_body(const perch_record *record, const perch_event *event,
                               struct out *out) {
    static const struct attr no_attr;
    const struct layout *layout = layout_find(record->type);
    if (!layout) {
        if (record->size > RECORD_HEADER_SIZE)
            out_bytes(out, record->bytes + RECORD_HEADER_SIZE, record->size - RECORD_HEADER_SIZE);
        return NULL;
    }
    if (record->type == PERF_RECORD_SAMPLE && !event)
        return "it has no event";
    if (layout->walk && !record->body)
        return "it has no body";

    struct walk walk = {.direction = ENCODING,
                        .record = (perch_record *)record,
                        .attr = event ? &event->attr : &no_attr,
                        .out = out};
    if (layout->walk)
        layout->walk(&walk);
    if (type_has_trailer(record->type) && walk.attr->flags & ATTR_SAMPLE_ID_ALL)
        walk_trailer(&walk);
    return walk.problem;
}

/* `out` is in memory, so that the size can be filled in and a failure taken back. */
static int encode_in_memory(const perch_record *record, const perch_event *event, struct out *out,
                            perch_error *error) {
    size_t start = out->size;
    out_u32(out, record->type);
    out_u16(out, record->misc);
    out_u16(out, 0);
    const char *problem = encode_body(record, event, out);
    if (out->status)
        return out_flush(out, error);

    size_t size = out->size - start;
    if (problem || size > RECORD_MAX_SIZE) {
        out->size = start;
        if (problem)
            return fail(error, PERCH_INVALID, "cannot encode a record: %s", problem);
        return fail(error, PERCH_TOO_LARGE, "a record of %zu bytes is past the limit of %d", size,
                    RECORD_MAX_SIZE);
    }
    set_size(out, start, size);
    return 0;
}

int record_encode(const perch_record *record, const perch_event *event, struct out *out,
                  perch_error *error) {
    AUTO_OUT struct out memory = {.big_endian = out->big_endian};
    int status = encode_in_memory(record, event, out->to_fd ? &memory : out, error);
    if (status < 0)
        return status;
    if (out->to_fd)
        out_bytes(out, memory.bytes, memory.size);
    if (record->payload_size)
        out_bytes(out, record->payload, record->payload_size);
    return out->status ? out_flush(out, error) : 0;
}
