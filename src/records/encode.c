#include "base/error.h"
#include "records/codec.h"
#include "records/layout.h"
#include "records/owned.h"

enum { MISC_OFFSET = 4, SIZE_OFFSET = 6 };

static void patch_u16(struct out *out, size_t at, uint16_t value) {
    uint16_t stored = out->big_endian == HOST_BIG_ENDIAN ? value : __builtin_bswap16(value);
    memcpy(out->bytes + at, &stored, sizeof stored);
}

int record_encode_any_size(const perch_record *record, const perch_event *event, struct out *out,
                           perch_error *error) {
    const struct layout *layout = layout_find(record->type);
    struct walk walk = {ENCODING, (perch_record *)record, .out = out, .start = out->size};
    out_u32(out, record->type);
    out_u16(out, record->misc);
    out_u16(out, 0);
    if (record->type == PERF_RECORD_SAMPLE && !event)
        walk.problem = "it has no event";
    else if (layout->body_size && !record->body)
        walk.problem = "it has no body";
    else
        walk_record(&walk, layout, event);
    if (out->status)
        return out_flush(out, error);
    if (walk.problem) {
        out->size = walk.start;
        return fail(error, PERCH_INVALID, "cannot encode a %s record: %s", layout->name,
                    walk.problem);
    }

    size_t size = out->size - walk.start;
    patch_u16(out, walk.start + SIZE_OFFSET, (uint16_t)size);
    if (is_simpleperf_type(record->type))
        patch_u16(out, walk.start + MISC_OFFSET, (uint16_t)(size >> 16));
    return 0;
}

static int encode_in_memory(const perch_record *record, const perch_event *event, struct out *out,
                            perch_error *error) {
    size_t start = out->size;
    int status = record_encode_any_size(record, event, out, error);
    size_t size = out->size - start;
    size_t limit = is_simpleperf_type(record->type) ? UINT32_MAX : RECORD_MAX_SIZE;
    if (status < 0 || size <= limit)
        return status;
    out->size = start;
    return fail(error, PERCH_TOO_LARGE, "a record of %zu bytes is past the limit of %zu", size,
                limit);
}

int record_encode(const perch_record *record, const perch_event *event, struct out *out,
                  perch_error *error) {
    /* The size is filled in last and a failure is taken back, which takes memory. */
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
