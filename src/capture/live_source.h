/* The consumer's side of a capture: from batches to whole records in time order.
 *
 * After the records of each batch comes a FINISHED_ROUND record, and `flags` are then the batch's.
 * Batches keep coming while nothing happens, so a consumer can do its chores there.
 */
#pragma once

#include "capture/coverage.h"
#include "capture/drain.h"
#include "capture/exclusions.h"
#include "capture/lookout.h"
#include "capture/off_cpu.h"
#include "records/deferred.h"
#include "records/order.h"

struct live_source {
    struct drain *drain;
    struct decoder *decoder;
    struct exclusions exclusions;
    const struct machine *machine; /* the consumer's, which has seen all records so far */
    struct off_cpu off_cpu;
    struct coverage coverage;
    const perch_listener *listener;
    struct lookout lookout;
    const perch_record *mapping; /* the last record, if it mapped something */
    struct order order;
    uint64_t position;      /* how many entries have been taken from it */
    struct decoder *peeker; /* for those that are still to come */
    struct deferred deferred;

    struct out made; /* records of our own, which go before the kernel's next */
    size_t made_at;
    struct announcer announcer; /* writes to `made` */

    struct batch *batch, *previous; /* `order` points into both */
    enum { BETWEEN_BATCHES, IN_BATCH, CLOSING_BATCH } phase;
    unsigned flags;
    uint64_t time; /* all that happened before it has been delivered */
};

/* `drain` need not have started. The caller frees the source even after a failure. */
int live_source_init(struct live_source *live, struct drain *drain,
                     const perch_capture_options *options, perch_error *error);
void live_source_free(struct live_source *live);

/* Call it before the first record, and whenever another takes over. */
void live_source_set_consumer(struct live_source *live, perch_samples *samples);

/* Puts what is already running at the front. Call it once the events are on, so that nothing falls
 * between the two. */
int live_source_announce_running(struct live_source *live, uint64_t enabled_at, perch_error *error);

/* The `next` of a struct source. */
int live_source_next(void *context, const perch_record **record, perch_error *error);

/* Lets a consumer unwind on more threads, where there are so many rings that one might not keep up.
 * That consumer must be closed before the source. */
struct preview live_source_preview(struct live_source *live);
