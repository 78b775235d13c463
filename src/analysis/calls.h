/* Pairs the entries and returns of system calls and of probed functions.
 *
 *     CLEANUP(calls_free) struct calls calls = {perch_samples_header(samples)};
 *     while (perch_samples_next_record(samples, &record, &sample, error) > 0)
 *         calls_add(&calls, record, sample, sample ? sample->stack : 0);
 *     calls_finish(&calls);
 *
 * A loss is reported after the calls that it spoils, so nothing is sure before the end.
 */
#pragma once

#include "analysis/call_events.h"
#include "analysis/gaps.h"
#include "base/pool.h"
#include "base/table.h"
#include "base/threads.h"

/* What was called. */
struct callee {
    struct callee_key {
        const char *name;
        const char *binary; /* as the probe named it; NULL for a system call */
    } key;
    /* The system calls whose two ends do not look alike. */
    enum { CALLEE_PLAIN, CALLEE_EXITS, CALLEE_FORKS, CALLEE_EXECS, CALLEE_RESUMES } kind;
};

enum call_outcome {
    CALL_WHOLE,
    CALL_NO_RETURN, /* open at the end, or left by an exception, a longjmp or its thread's death */
    CALL_NO_ENTRY,
    CALL_IN_DOUBT, /* its return may be that of another call */
    CALL_OUTCOME_COUNT,
};

struct timed_call {
    uint64_t start, end; /* equal if only one of them was seen */
    int64_t result;
    int32_t pid, tid;
    uint32_t tag; /* what came with its entry, or else with its return */
    uint32_t callee : 28;
    unsigned outcome : 2; /* a call_outcome */
    bool has_result : 1, is_wanted : 1;
};

_Static_assert(sizeof(struct timed_call) == 40, "there are millions");

typedef VEC(struct hit) hit_list;

struct calls {
    const perch_header *header;
    bool returns_choose; /* a call is wanted if its return is, as for a filter on the result */
    unsigned jobs;       /* as in a perch_input */

    /* The rest starts zeroed. */
    VEC(struct known_event) events; /* these three change only while the errand is idle */
    const char *arch;               /* or NULL */
    hit_list handed_over;

    char apart[CACHE_LINE];
    struct gaps gaps;
    bool has_unwanted;
    hit_list waiting;
    struct errand errand; /* which pairs the hits that were handed over */

    /* These are the errand's, so a caller reads them only after calls_finish. */
    char further_apart[CACHE_LINE];
    VEC(struct timed_call) all; /* by start; in the end, only those that are wanted */
    TABLE(struct callee) callees;
    bool has_failed;
    struct pool names;
    TABLE(struct calling_thread) threads;
    TABLE(struct open_frame) frames;
    TABLE(struct nesting) nestings;
    uint32_t last_thread;
    struct map syscalls;    /* callees, by number */
    struct map narrow_pids; /* the processes of 32 bits */
};

/* All three return false when memory runs out. */

/* It must see every record in time order, also the samples that are not wanted. */
bool calls_add(struct calls *calls, const perch_record *record, bool is_wanted, uint32_t tag);
bool calls_finish(struct calls *calls);

/* Gives the part that an event's samples play. */
bool calls_role(struct calls *calls, const perch_event *event, enum call_role *role);

void calls_free(struct calls *calls);

static inline const struct callee *calls_callee(const struct calls *calls,
                                                const struct timed_call *call) {
    return &calls->callees.items[call->callee];
}

/* Nothing says how a function reports a failure, so only a system call has any. */
static inline bool calls_failed(const struct calls *calls, const struct timed_call *call) {
    enum { MAX_ERRNO = 4095 };
    return !calls_callee(calls, call)->key.binary && call->result < 0 && call->result >= -MAX_ERRNO;
}
