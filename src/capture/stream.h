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

struct stream {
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

/* `drain` need not have started. The caller frees the stream even after a failure. */
int stream_init(struct stream *stream, struct drain *drain, const perch_capture_options *options,
                perch_error *error);
void stream_free(struct stream *stream);

/* Puts what is already running at the front. Call it once the events are on, so that nothing falls
 * between the two. */
int stream_take_census(struct stream *stream, perch_error *error);

/* The `next` of a struct source. */
int stream_next(void *context, const perch_record **record, perch_error *error);
