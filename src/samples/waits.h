/* Waits on their way through the driver: their parts, their marks, and what explains them. */
#pragma once

#include "analysis/sched_trace.h"
#include "base/pool.h"
#include "samples/chain.h"
#include "samples/filter.h"

/* The last one who woke a thread. */
struct waker {
    int32_t key; /* the tid of the thread that it woke */
    int32_t tid;
    const char *comm;
    uint64_t time;
    uint32_t stack;
    enum wake_context context;
};

struct known_clues {
    bool is_known;
    struct wait_clues clues;
};

/* Zeroed, it has seen no wait. */
struct wait_state {
    bool keeps_wakers; /* their samples are delivered */
    bool explains;     /* for samples_explain_wait */
    bool has_looked;   /* for the scheduler's events */
    bool has_finished; /* with them */
    struct sched_trace trace;

    struct owned_record part; /* of the last wait, as it is delivered */
    uint64_t began, ended;    /* the whole of it */
    bool is_runnable;         /* this part */
    const perch_record *rest; /* a wait whose runnable part is still to come, or NULL */
    uint32_t whole_stack;     /* of the last sample, before any frame was hidden */

    TABLE(struct waker) wakers;
    VEC(struct known_clues) clues; /* by stack */
    struct map joined_stacks;      /* plus one, by the waiter's and the waker's */
    struct pool names;
    VEC(struct location *) path;
};

void wait_state_free(struct wait_state *state);

/* As the source's `next`, for the wall time of a recording. It makes waits of the scheduler's
 * events. */
int wait_state_next(perch_samples *samples, const perch_record **record, perch_error *error);

/* Gives what lies in the filter's range of time of a wait, or NULL if nothing does. With
 * `splits`, that is at first only its sleep, and state->rest says whether there is more. */
const perch_record *wait_state_cut(struct wait_state *state, const struct filter *filter,
                                   const perch_record *wait, bool splits);

/* These return false when memory runs out. */

bool wait_state_mark(const struct wait_state *state, struct chain *chain, const perch_record *wait);

/* For a sample whose thread and chain are found. */
bool wait_state_keep_waker(perch_samples *samples, const perch_record *record);

/* Has the variable at a wait's futex named along with the code. */
bool wait_state_hit_lock(perch_samples *samples, const perch_record *wait);
