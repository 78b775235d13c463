/* Sampling events into ring buffers, and reading the records as they come. For named stacks or a
 * recording, see <perch/capture.h>.
 * Threads: a sampler and its counters are for one thread at a time. */
#ifndef PERCH_SAMPLER_H
#define PERCH_SAMPLER_H

#include <perch/counter.h>
#include <perch/record.h>

PERCH_BEGIN_DECLS

typedef struct perch_sampler perch_sampler;

typedef struct perch_sampler_options {
    size_t size;
    /* The rate, what a sample holds, and when to wake up. */
    const perch_event_options *event_options;

    size_t ring_size; /* bytes, rounded up to a power of two; 256 KiB by default */
    size_t aux_size;  /* likewise for the AUX buffer; none by default */
} perch_sampler_options;

/* There is one ring for each thread, or for each CPU when the target names CPUs or the events are
 * inherited. Events open as they do for perch_counters_open. */
PERCH_API int perch_sampler_open(const perch_events *events, const perch_target *target,
                                 const perch_sampler_options *options, perch_sampler **sampler,
                                 perch_error *error);
PERCH_API void perch_sampler_close(perch_sampler *sampler);

/* For enabling, disabling, reading and changing the events. They are closed with the sampler. */
PERCH_API perch_counters *perch_sampler_counters(perch_sampler *sampler);

/* Returns 1 and lends a record until the next call, -EAGAIN when none is ready, or 0 when none is
 * left and the target's tasks have ended. Each ring's records come oldest first, but rings take
 * turns. With `overwrite`, these are the newest records that have not been lent before. */
PERCH_API int perch_sampler_next(perch_sampler *sampler, const perch_record **record,
                                 perch_error *error);

/* Poll it for input after -EAGAIN. It stays ours. */
PERCH_API int perch_sampler_fd(const perch_sampler *sampler);

/* While paused, the events count on, and their records are dropped and reported as lost. */
PERCH_API int perch_sampler_pause(perch_sampler *sampler, perch_error *error);
PERCH_API int perch_sampler_resume(perch_sampler *sampler, perch_error *error);

/* Enables an event that is not inherited for `samples` more samples in each place, which is at
 * least one. A member of a group runs only while its leader is enabled. */
PERCH_API int perch_sampler_refresh(perch_sampler *sampler, size_t event, unsigned samples,
                                    perch_error *error);

/* A piece of a hardware trace. */
typedef struct perch_aux_chunk {
    const uint8_t *bytes;
    size_t size;
    uint64_t offset;  /* in its ring's whole trace, as AUX records count */
    int32_t cpu, tid; /* the ring's; one of them is -1 */
} perch_aux_chunk;

/* Lends the next piece, of at most `limit` bytes, until the next call; NULL when none is ready. */
PERCH_API const perch_aux_chunk *perch_sampler_next_aux(perch_sampler *sampler, size_t limit);

PERCH_END_DECLS

#endif
