/* A record together with the memory that its members point to. */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "records/event.h"

struct owned_record {
    perch_record record;
    perch_record_sample body; /* no other type's is larger */
    struct arena arena;
    void *bytes; /* of a copy */
};

/* `record` came from perch_record_new or perch_record_copy. */
static inline struct owned_record *owner_of(perch_record *record) {
    return (struct owned_record *)record;
}

/* Decodes one whole record as `event` lays it out. The result points into `bytes`. */
int record_decode_into(struct owned_record *owned, struct cursor bytes, const perch_event *event,
                       perch_error *error);

/* As record_encode, into memory, at any size and without the payload. */
int record_encode_any_size(const perch_record *record, const perch_event *event, struct out *out,
                           perch_error *error);

/* Gives a sample the first `kept` entries of its chain, and then `ips` as its user part. Returns
 * false when memory runs out. */
bool record_set_user_chain(struct owned_record *owned, size_t kept, const uint64_t *ips,
                           size_t count);

/* A record whose members can be changed. It copies no array or text, so it lasts as long as the
 * original, and there is nothing to free. */
perch_record *record_borrow(struct owned_record *owned, const perch_record *record);
