/* Joins deferred user call chains to their samples, without I/O.
 *
 * A sample whose chain ends in a cookie waits for the CALLCHAIN_DEFERRED record with that cookie.
 * The records that come after it wait too, so their order is kept. A zeroed one is empty.
 */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "records/event.h"

struct deferred {
    VEC(struct held_record) queue;
    size_t next;          /* in the queue */
    size_t bytes;         /* that the queue holds */
    struct map by_thread; /* to the number of each thread's newest waiting sample */
    uint64_t dropped;     /* how many records have left the front of the queue */
    perch_record *lent;
};

/* Returns 1 if it took a copy of the record, or used it up; 0 if the caller is to deliver it now.
 * Call deferred_next until it gives NULL before offering the next one. */
int deferred_offer(struct deferred *deferred, const perch_record *record, perch_error *error);

/* The next record that need not wait, lent until the next call; NULL if there is none. */
const perch_record *deferred_next(struct deferred *deferred);

/* Stops waiting for the samples up to `time`. They keep their kernel frames, and are marked cut. */
void deferred_give_up_before(struct deferred *deferred, uint64_t time);

/* The same for all, at the end of the input. */
static inline void deferred_give_up(struct deferred *deferred) {
    deferred_give_up_before(deferred, UINT64_MAX);
}

void deferred_free(struct deferred *deferred);
