/* Compares the samples of a capture's first event with the CPU time that the kernel accounted.
 *
 * Each new thread starts a whole period away from its first sample, on each CPU. So what a thread
 * runs after its last sample is never seen, and a short one is not seen at all.
 */
#pragma once

#include "capture/queue.h"
#include "capture/setup.h"
#include "perfdata/cpu_time.h"

/* Totals since the capture began. */
struct coverage_mark {
    struct usage usage;
    uint64_t periods, lost;
    uint64_t births, exits;
    uint64_t tails_ns; /* the most that the ended threads can have run unseen */
};

/* Zeroed, it measures nothing. */
struct coverage {
    const perch_counters *counters;
    uint64_t period_ns;
    bool counts_unsampled_modes; /* a clock runs on in the kernel, even if it may not look there */
    bool is_paused;
    struct map sampled_tids; /* of the threads that are alive */
    struct coverage_mark now;
    VEC(struct coverage_mark) marks; /* the start of the current file first, and the latest last */
    uint64_t spacing_ns; /* of those between them, for an owner whose start moves; 0 keeps none */
};

/* Each bool below is false when memory runs out. The caller frees the coverage even then. */
bool coverage_init(struct coverage *coverage, const struct setup *setup);
void coverage_free(struct coverage *coverage);

/* Takes the kernel's records in time order. The first wants them all, doubles included, as the
 * kernel's counts do. The second wants the forks and exits of the tasks that are recorded. */
bool coverage_count(struct coverage *coverage, const perch_record *record);
void coverage_follow_task(struct coverage *coverage, const perch_record *record, bool is_excluded);

/* Takes the latest reading, once the records before it have been counted. */
bool coverage_mark(struct coverage *coverage, const struct usage *usage);

/* Moves the start up to the last reading that is no later than `time`. */
void coverage_forget_before(struct coverage *coverage, uint64_t time);

/* From the start to the latest reading. */
struct cpu_time coverage_measure(const struct coverage *coverage);
