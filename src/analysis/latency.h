/* How long calls took: a row for each system call and function. */
#pragma once

#include "analysis/calls.h"

enum { LATENCY_BUCKETS = 64, LATENCY_SLOWEST = 5 };

/* All but `outcomes` is about whole calls. A percentile is the duration of one of them. */
struct latency_row {
    const char *name, *binary; /* the latter is NULL for a system call */
    uint64_t outcomes[CALL_OUTCOME_COUNT];
    uint64_t errors;
    uint64_t total_ns, p50_ns, p99_ns, max_ns;
    uint64_t histogram[LATENCY_BUCKETS]; /* bucket i has those from 2^i ns up to twice that */
    const struct timed_call *slowest[LATENCY_SLOWEST]; /* the slowest first; the rest are NULL */
};

struct latency {
    VEC(struct latency_row) rows; /* by total, so those without a whole call come last */
};

/* `latency` starts zeroed, and points into `calls`, which is finished. Returns false when memory
 * runs out. */
bool latency_build(struct latency *latency, const struct calls *calls);
void latency_free(struct latency *latency);
