/* Off-CPU time: pairs each thread's switches, and makes one sample of every wait.
 *
 * The sample has the stack at which the thread left the CPU, the wait in nanoseconds as its period,
 * and the end of the wait as its time. PERF_RECORD_MISC_SWITCH_OUT_PREEMPT in its `misc` says that
 * the thread could have run on. Without a stack, its ip is 0 and its chain is empty.
 */
#pragma once

#include "records/announce.h"

struct waits {
    struct announcer announcer; /* for the event "offcpu-time" */
    struct decoder *decoder;
    bool follows_cpus; /* and not tasks */
    struct map by_tid;
};

/* Takes in SWITCH and EXIT records, and the event's own samples, which must go no further. Returns
 * false when memory runs out. */
bool waits_apply(struct waits *waits, const perch_record *record);

/* For a thread that was asleep before there were any records. */
bool waits_begin(struct waits *waits, int32_t pid, int32_t tid, uint64_t time);

/* Makes samples of the open waits up to `time`, from where they go on. */
void waits_cut(struct waits *waits, uint64_t time);

/* Forgets the open waits, as when switches are no longer reported. */
void waits_clear(struct waits *waits);
