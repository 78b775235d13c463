/* From a capture's options to open events and their rings. */
#pragma once

#include <perch/capture.h>
#include <perch/tracepoint.h>

#include "kernel/left_out.h"
#include "kernel/rings.h"

/* The counters are the caller's events, then "offcpu-time" and "dummy" where these are needed. */
struct setup {
    perch_counters *counters;
    struct rings rings;
    size_t sampled_count;   /* the counters before the dummy, which is never switched off */
    size_t off_cpu_at;      /* a position among the counters, or SIZE_MAX */
    size_t whole_cpu_count; /* the first counters, which sample all tasks for the target's sake */
    uint64_t slack_ms;      /* the least time in which a ring fills; 0 if there may be bursts */
    bool measures_coverage; /* the first event measures time, and starts anew in each task */
    bool has_late_threads;  /* they may have inherited the events that were then opened on them */
    bool starts_at_exec, starts_disabled;
    bool keeps_switches;         /* the caller asked for SWITCH records */
    bool lacks_cycles;           /* so cpu-clock stands in */
    bool has_default_event;      /* the caller named none */
    uint64_t capped_frequency;   /* the kernel's limit, if more was asked for */
    perch_format *waking_format; /* if "offcpu-waker" follows "offcpu-time", or NULL */
    struct out tracing_data;
    struct left_out left_out;
};

/* The caller frees the setup even after a failure. */
int setup_open(struct setup *setup, const perch_events *events, const perch_target *target,
               const perch_capture_options *options, perch_error *error);
void setup_free(struct setup *setup);

/* Says what is sampled in place of what one would expect. */
void setup_tell_of_limits(const struct setup *setup, const perch_listener *listener);

/* The time on the clock of the records, or 0 if it is one that only the kernel can read. */
uint64_t setup_now(const struct setup *setup);
