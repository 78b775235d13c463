/* Waiting for a measurement to end. */
#pragma once

#include <perch/counter.h>
#include <stdatomic.h>

#include "kernel/left_out.h"

#define NO_DEADLINE UINT64_MAX

/* The first two may be NULL. */
struct watch {
    perch_workload *workload;
    const perch_counters *counters;
    const atomic_bool *stop;
    struct left_out *left_out;      /* or NULL */
    const perch_listener *listener; /* hears of them */
};

/* Returns 1 when the command or the target has ended or `stop` is set, and 0 at the deadline. */
int watch_until(const struct watch *watch, uint64_t deadline_ns, perch_error *error);
