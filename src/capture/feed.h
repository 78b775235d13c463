/* The consumer's side of a capture: from batches to whole records in time order.
 *
 * After the records of each batch comes a FINISHED_ROUND record, and `marks` are then the batch's.
 * Batches keep coming while nothing happens, so a consumer can do its chores there.
 */
#pragma once

#include "capture/drain.h"
#include "capture/sieve.h"
#include "capture/waits.h"
#include "records/deferred.h"
#include "records/order.h"

struct feed {
    struct drain *drain;
    struct decoder *decoder;
    struct sieve sieve;
    struct ledger ledger;
    struct waits waits; /* its announcer has no event without off-CPU time */
    struct order order;
    struct deferred deferred;

    struct out made; /* records of our own, which go before the kernel's next */
    size_t made_at;
    struct announcer announcer; /* writes to `made` */

    struct batch *batch, *previous; /* `order` points into both */
    enum { BETWEEN_BATCHES, IN_BATCH, CLOSING_BATCH } phase;
    unsigned marks;
    uint64_t time; /* all that happened before it has been delivered */
};

/* `drain` need not have started. The caller frees the feed even after a failure. */
int feed_init(struct feed *feed, struct drain *drain, const perch_capture_options *options,
              perch_error *error);
void feed_free(struct feed *feed);

/* Puts what is already running at the front. Call it once the events are on, so that nothing falls
 * between the two. */
int feed_take_census(struct feed *feed, uint64_t enabled_at, perch_error *error);

/* The `next` of a struct source. */
int feed_next(void *context, const perch_record **record, perch_error *error);
