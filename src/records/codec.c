/* The public face of the codec. */
#include "records/codec.h"

#include <errno.h>
#include <perch/codec.h>

#include "base/error.h"

struct perch_decoder {
    struct event_list events;
    struct decoder *decoder;
    bool big_endian;
};

int perch_decoder_new(bool big_endian, perch_decoder **result, perch_error *error) {
    perch_decoder *decoder = calloc(1, sizeof *decoder);
    if (decoder)
        decoder->decoder = decoder_new(&decoder->events, big_endian);
    if (!decoder || !decoder->decoder) {
        free(decoder);
        return fail_memory(error);
    }
    decoder->big_endian = big_endian;
    *result = decoder;
    return 0;
}

void perch_decoder_free(perch_decoder *decoder) {
    if (!decoder)
        return;
    decoder_free(decoder->decoder);
    event_list_free(&decoder->events);
    free(decoder);
}

int perch_decoder_add_event(perch_decoder *decoder, const char *name, const void *attr,
                            const uint64_t *ids, size_t id_count, const perch_event **result,
                            perch_error *error) {
    struct attr ours;
    if (!attr_from_host(attr, &ours))
        return fail(error, PERCH_INVALID, "an attr has at least %d bytes", PERF_ATTR_SIZE_VER0);
    perch_event *event = event_list_add(&decoder->events, &ours, name);
    if (!event)
        return fail_memory(error);
    for (size_t i = 0; i < id_count; i++)
        if (!event_list_add_id(&decoder->events, event, ids[i]))
            return fail_memory(error);
    if (result)
        *result = event;
    return 0;
}

int perch_decoder_next(perch_decoder *decoder, const void *bytes, size_t size, size_t *position,
                       perch_record **record, perch_error *error) {
    size_t start = *position;
    struct cursor cursor = cursor_over(bytes, size, decoder->big_endian);
    cursor_seek(&cursor, start);
    if (cursor_left(&cursor) < RECORD_HEADER_SIZE)
        return 0;
    uint32_t stated = record_stated_size(cursor.bytes + start, decoder->big_endian);
    if (stated < RECORD_HEADER_SIZE) {
        *position = size;
        return fail(error, PERCH_DAMAGED, "offset %zu: a record claims %u bytes", start, stated);
    }
    const uint8_t *own = cursor_bytes(&cursor, stated);
    uint64_t payload_size = own ? record_payload_size(own, stated, decoder->big_endian) : 0;
    const uint8_t *payload = cursor_bytes(&cursor, payload_size);
    if (cursor.failed)
        return 0;

    *position = cursor.at;
    int status = record_decode(decoder->decoder, own, stated, record, error);
    if (status < 0)
        return fail_within(error, status, "offset %zu", start);
    (*record)->offset = start;
    (*record)->payload = payload_size ? payload : NULL;
    (*record)->payload_size = payload_size;
    return 1;
}

int perch_record_encode(const perch_record *record, bool big_endian, void *buffer, size_t capacity,
                        size_t *size, perch_error *error) {
    AUTO_OUT struct out out = {.big_endian = big_endian};
    int status = record_encode(record, record->event, &out, error);
    if (status < 0)
        return status;
    *size = out.size;
    if (out.size > capacity)
        return fail_errno(error, ENOSPC, "a record of %zu bytes does not fit in %zu", out.size,
                          capacity);
    memcpy(buffer, out.bytes, out.size);
    return 0;
}

static bool is_zero_past(const uint8_t *bytes, size_t size, size_t start) {
    while (start < size && bytes[start] == 0)
        start++;
    return start >= size;
}

static int check_attr_size(size_t size, perch_error *error) {
    if (size < PERF_ATTR_SIZE_VER0 || size > RECORD_MAX_SIZE)
        return fail(error, PERCH_INVALID, "no attr has %zu bytes", size);
    return 0;
}

int perch_attr_convert(const void *from, size_t from_size, bool from_big_endian, void *to,
                       size_t to_size, bool to_big_endian, perch_error *error) {
    int status = check_attr_size(to_size, error);
    if (status < 0)
        return status;
    struct cursor cursor = cursor_over(from, from_size, from_big_endian);
    struct attr attr;
    attr_decode(&cursor, &attr);
    if (cursor.failed)
        return fail(error, PERCH_DAMAGED, "%zu bytes do not hold a whole attr", from_size);
    if (!is_zero_past(from, attr.size, MIN(to_size, sizeof attr)))
        return fail(error, PERCH_TOO_LARGE, "the attr sets a field past its first %zu bytes",
                    MIN(to_size, sizeof attr));
    return attr_to_bytes(&attr, to, (uint32_t)to_size, to_big_endian) ? 0 : fail_memory(error);
}

int perch_event_attr(const perch_event *event, void *attr, size_t size, perch_error *error) {
    int status = check_attr_size(size, error);
    if (status == 0 && !attr_to_bytes(&event->attr, attr, (uint32_t)size, HOST_BIG_ENDIAN))
        return fail_memory(error);
    return status;
}
