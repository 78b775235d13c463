/* How much of a target's CPU time the samples of a recording's first event stand for. */
#pragma once

#include <stdint.h>

/* Zeroed, nothing is known. */
struct cpu_time {
    uint64_t used_ns;    /* as the kernel accounted it, while the event was on */
    uint64_t sampled_ns; /* the samples' periods */
    /* Of the difference, the part that tasks ran without reaching the end of a period. The rest was
     * lost, or spent where the event does not look. */
    uint64_t missed_ns, missed_samples;
};

static inline void cpu_time_add(struct cpu_time *sum, const struct cpu_time *more) {
    sum->used_ns += more->used_ns;
    sum->sampled_ns += more->sampled_ns;
    sum->missed_ns += more->missed_ns;
    sum->missed_samples += more->missed_samples;
}
