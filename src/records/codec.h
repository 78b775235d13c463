/* Records from bytes, and back. */
#pragma once

#include "base/out.h"
#include "records/event.h"

/* Holds the one record that it lends. */
struct decoder;

/* `events` outlives the decoder, and may grow between calls. NULL when memory runs out. */
struct decoder *decoder_new(const struct event_list *events, bool big_endian);
void decoder_free(struct decoder *decoder);

/* Decodes one whole record. The result points into `bytes`, and lasts until the next call. */
int record_decode(struct decoder *decoder, const uint8_t *bytes, size_t size, perch_record **result,
                  perch_error *error);

/* Only the time of a record, cheaply. Returns false if it has none, or a stand-in of 0 or ~0. */
bool record_peek_time(struct decoder *decoder, const uint8_t *bytes, size_t size, uint64_t *time);

/* From the first `size` bytes of a sample: where its stack copy starts, and the room that it has.
 * False if it has none, or if those bytes do not tell. */
bool record_find_stack(struct decoder *decoder, const uint8_t *bytes, size_t size, size_t *start,
                       uint64_t *room);

/* The size that a record's header, of RECORD_HEADER_SIZE bytes, states. */
static ALWAYS_INLINE uint32_t record_stated_size(const uint8_t *header, bool big_endian) {
    struct cursor cursor = cursor_over(header, RECORD_HEADER_SIZE, big_endian);
    uint32_t type = cursor_u32(&cursor);
    uint32_t misc = cursor_u16(&cursor);
    return cursor_u16(&cursor) | (is_simpleperf_type(type) ? misc << 16 : 0);
}

/* How many bytes follow a record without counting in its size, as after AUXTRACE. */
uint64_t record_payload_size(const uint8_t *bytes, size_t size, bool big_endian);

/* Appends a record and its payload in out->big_endian order, from its typed members, laid out for
 * `event`. An unknown type is copied from its bytes. */
int record_encode(const perch_record *record, const perch_event *event, struct out *out,
                  perch_error *error);

/* Takes away the user registers and the stack bytes. */
static inline void sample_drop_dump(perch_record_sample *sample) {
    sample->user_registers = (perch_registers){0};
    sample->stack = NULL;
    sample->stack_size = sample->stack_room = 0;
}
