/* Off-CPU time: pairs each thread's switches, and makes one sample of every wait.
 *
 * The sample has the stack at which the thread left the CPU, the wait in nanoseconds as its period,
 * and the end of the wait as its time. Its weight is the last part of the period, in which the
 * thread had been woken and waited for a CPU. Its address is that of the futex, if any.
 * PERF_RECORD_MISC_SWITCH_OUT_PREEMPT in its `misc` says that the thread could have run on. Without
 * a stack, its ip is 0 and its chain is empty.
 */
#pragma once

#include "analysis/futex.h"
#include "analysis/run_queue.h"
#include "analysis/wait_reasons.h"
#include "records/owned.h"

/* Bits of `misc` that neither the kernel nor perf uses. A wait has there the reason that its system
 * call gave, and a wake-up its wake_context. */
enum { MISC_WAIT_SHIFT = 3, MISC_WAIT_MASK = 0xf8 };

static inline unsigned misc_wait_note(uint16_t misc) {
    return (misc & MISC_WAIT_MASK) >> MISC_WAIT_SHIFT;
}

static inline uint16_t misc_with_wait_note(uint16_t misc, unsigned note) {
    return (uint16_t)((misc & ~MISC_WAIT_MASK) | note << MISC_WAIT_SHIFT);
}

struct waits {
    /* Set by the owner. */
    const perch_event *event; /* is sampled as a thread leaves the CPU, and lays out the waits */
    const struct futex_registers *registers; /* or NULL */
    bool follows_cpus;                       /* and not tasks */
    struct run_queues *queues;               /* or NULL */

    /* The rest starts zeroed. */
    uint64_t endless_count; /* waits that were dropped, because their end was never told */
    struct map by_tid;
    VEC(struct ended_wait) ended;
    size_t taken;
    struct owned_record lent;
};

/* Lends the next wait that has ended, or gives NULL. Take them all after each call below. Those
 * that return a bool give false when memory runs out. */
perch_record *waits_next(struct waits *waits);

/* Takes in SWITCH, FORK and EXIT records, and the event's own samples, which must go no further. */
bool waits_apply(struct waits *waits, const perch_record *record);

/* For switches that are told in another way. `record` gives the time, and who leaves. */
bool waits_switch_out(struct waits *waits, const perch_record *record, bool is_preempted);
bool waits_switch_in(struct waits *waits, int32_t tid, uint64_t time);

/* A thread has been seen to run, so if it has an open wait, the end of that was missed. */
void waits_note_running(struct waits *waits, int32_t tid);

/* Says whether the thread was asleep. From `time` on it waits for a CPU. */
bool waits_wake(struct waits *waits, int32_t tid, uint64_t time);

/* The call that the thread is in, for its next wait. */
bool waits_note_futex(struct waits *waits, const perch_record *record, struct futex_call call);

/* For a thread that was asleep before there were any records. */
bool waits_begin(struct waits *waits, int32_t pid, int32_t tid, uint64_t time);

/* Whether a thread has slept ever since `time`, in a wait that has no stack. */
bool waits_lacks_stack(const struct waits *waits, int32_t tid, uint64_t time);

/* What was read of such a thread. */
struct sleeper {
    const perch_record_sample *stack; /* its ip and chain */
    perch_stack_state state;
    enum wait_reason reason;
    struct futex_call futex;
};

bool waits_give_stack(struct waits *waits, int32_t tid, const struct sleeper *sleeper);

/* Ends the open waits at `time`, from where they go on. */
bool waits_cut(struct waits *waits, uint64_t time);

/* Forgets the open waits, as when switches are no longer reported, and frees all memory. */
void waits_clear(struct waits *waits);
