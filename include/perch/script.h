/* A recording as text, sample by sample, in the layout of `perf script`.
 * Threads: any number of these calls may run at once. */
#ifndef PERCH_SCRIPT_H
#define PERCH_SCRIPT_H

#include <perch/samples.h>

PERCH_BEGIN_DECLS

typedef enum perch_script_times {
    PERCH_TIMES_ABSOLUTE,
    PERCH_TIMES_RELATIVE, /* to the first line; `time` then counts from the first sample */
    PERCH_TIMES_DELTA,    /* to the line before */
} perch_script_times;

typedef struct perch_script_options {
    size_t size;
    /* As for perf's -F: a list of comm, pid, tid, cpu, misc, time, period, event, trace, addr,
     * weight, cgroup, ip, sym, symoff, dso, srcline, brstack, brstacksym and phys_addr. With + or
     * -, an item changes the default list. After "hw:", "sw:", "trace:", "raw:" or "break:", the
     * items that follow apply to that kind of event only. */
    const char *fields;
    unsigned max_stack; /* frames to show; all by default */
    bool header;        /* begin with comments that describe the recording */
    bool nanoseconds;   /* in times, instead of microseconds */
    bool show_mmap_events, show_task_events, show_switch_events, show_lost_events;
    uint64_t times; /* a perch_script_times */
} perch_script_options;

/* Writes to `fd`, which stays open. */
PERCH_API int perch_script(const perch_input *input, const perch_script_options *options, int fd,
                           perch_error *error);

PERCH_END_DECLS

#endif
