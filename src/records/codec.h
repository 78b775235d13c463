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
int record_decode(struct decoder *decoder, const uint8_t *bytes, size_t size, perch_record **record,
                  perch_error *error);

/* Only the time of a record, cheaply. Returns false if it has none, or a stand-in of 0 or ~0. */
bool record_peek_time(struct decoder *decoder, const uint8_t *bytes, size_t size, uint64_t *time);

/* How many bytes follow a record without counting in its size, as after AUXTRACE. */
uint64_t record_payload_size(const uint8_t *bytes, size_t size, bool big_endian);

/* Appends a record and its payload in out->big_endian order, from its typed members, laid out for
 * `event`. An unknown type is copied from its bytes. */
int record_encode(const perch_record *record, const perch_event *event, struct out *out,
                  perch_error *error);
