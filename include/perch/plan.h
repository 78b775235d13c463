/* Measurement plans: a few events, each with a rate and flags, from which the rest follows.
 *
 * While every rate is 0, a plan tallies: each event is counted from start to end. Otherwise it
 * samples: an event with a rate gives a sample each time it has occurred that often. If one of them
 * is the timebase, its samples also say how much each event without a rate has risen.
 *
 * Threads: a plan, and each run of one, is for one thread at a time.
 */
#ifndef PERCH_PLAN_H
#define PERCH_PLAN_H

#include <perch/events.h>
#include <perch/target.h>

PERCH_BEGIN_DECLS

typedef struct perch_plan perch_plan;

enum { PERCH_PLAN_MAX_EVENTS = 32 };

enum perch_plan_flag {
    PERCH_PLAN_OS = 0x1, /* with neither of these two, both the kernel and user space count */
    PERCH_PLAN_USER = 0x2,
    PERCH_PLAN_PC = 0x4, /* samples say where and in which thread; this and the rest need a rate */
    PERCH_PLAN_TIMEBASE = 0x8,
    PERCH_PLAN_LAST_BRANCH = 0x10,
};

/* An event as it was added. */
typedef struct perch_plan_entry {
    const char *event;
    uint64_t rate;
    unsigned flags;
} perch_plan_entry;

/* An empty plan. */
PERCH_API int perch_plan_new(const perch_lookup_options *options, perch_plan **plan,
                             perch_error *error);

/* Reads a JSON file of up to 1 MiB, which may have comments. An error names the key. */
PERCH_API int perch_plan_load(const char *path, const perch_listener *listener, perch_plan **plan,
                              perch_error *error);
PERCH_API void perch_plan_free(perch_plan *plan);

/* `event` names one event in perf's syntax. If the plan has it already, the first stays. The
 * refusals, in the order in which they are checked:
 *     PERCH_TOO_LARGE     the plan is full
 *     PERCH_UNSUPPORTED   an unknown flag
 *     PERCH_INVALID       a flag that needs a rate has none
 *     those of perch_events_parse, such as PERCH_NOT_FOUND and PERCH_SYNTAX
 *     PERCH_CONFLICT      a second timebase */
PERCH_API int perch_plan_add(perch_plan *plan, const char *event, uint64_t rate, unsigned flags,
                             perch_error *error);

/* Removes every event. */
PERCH_API void perch_plan_reset(perch_plan *plan);

PERCH_API size_t perch_plan_count(const perch_plan *plan);

/* In the order of adding, and NULL past the last. It is lent until the plan is reset or freed. */
PERCH_API const perch_plan_entry *perch_plan_get(const perch_plan *plan, size_t index);

/* Whether any event has a rate. */
PERCH_API bool perch_plan_is_sampling(const perch_plan *plan);

/* One line, as "sample: cycles@10000[pc,timebase], cache-misses". It works as snprintf does. */
PERCH_API int perch_plan_describe(const perch_plan *plan, char *text, size_t size);

/* A new list for counters, a sampler or perch_events_attr, which the caller frees. A timebase comes
 * first, and leads a group of the events that follow it. The others keep their order. */
PERCH_API int perch_plan_events(const perch_plan *plan, perch_events **events, perch_error *error);

/* A plan that is being carried out, one iteration after another. */
typedef struct perch_run perch_run;

/* What is 0 or NULL here is as the plan's file says, or else as described. */
typedef struct perch_run_options {
    size_t size;
    const perch_listener *listener;
    uint64_t duration_ns; /* of an iteration: as long as its workload runs, or else 10 seconds */
    const char *prefix;   /* "perf"; samples go to PREFIX.0.data, PREFIX.1.data and so on */
    size_t iterations;    /* 1 */
} perch_run_options;

/* Tallies go to `fd`, which stays open. The plan, the listener and the prefix outlive the run. */
PERCH_API int perch_run_open(const perch_plan *plan, const perch_run_options *options, int fd,
                             perch_run **run, perch_error *error);
PERCH_API void perch_run_close(perch_run *run);

/* Starts the workload and measures it, or measures all tasks if that is NULL. Returns 1 if another
 * iteration is due, and 0 after the last. */
PERCH_API int perch_run_iterate(perch_run *run, perch_workload *workload, perch_error *error);

/* Ends this iteration as the last. It may be called from a signal handler or another thread. */
PERCH_API void perch_run_stop(perch_run *run);

PERCH_END_DECLS

#endif
