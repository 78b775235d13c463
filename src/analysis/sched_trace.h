/* Waits from a recording that has only the scheduler's events, as perf makes them.
 *
 * The event that is sampled at each switch becomes "offcpu-time", and sched:sched_waking becomes
 * "offcpu-waker", with samples as a capture would have made them. */
#pragma once

#include "analysis/wakeups.h"

/* Zeroed, it is off. */
struct sched_trace {
    struct waits waits; /* it has no event while this is off */
    struct wakeups wakeups;
    bool has_switch_records;
    bool has_seen_idle;                                   /* which only events of whole CPUs do */
    const perch_event *waking, *futex_entry, *futex_exit; /* each may be NULL */
    bool knows_wakers;
    const perch_field *running, *state, *next, *futex_arguments[3];
    uint64_t last_time;
};

/* Turns it on, and renames those events, if the list has what it takes and no off-CPU time. Returns
 * false when memory runs out, as do the others. */
bool sched_trace_start(struct sched_trace *trace, const struct event_list *events,
                       const char *arch);

/* Takes each record, and gives what goes on in its place, or NULL. Then waits_next has the rest. */
bool sched_trace_apply(struct sched_trace *trace, const perch_record **record);

/* Ends the open waits, if their ends would have been seen. */
bool sched_trace_finish(struct sched_trace *trace);

void sched_trace_free(struct sched_trace *trace);
