/* Counting events for people and scripts: what `perch stat` prints.
 * For counts as numbers, see <perch/counter.h>.
 * Threads: a handle is for one thread at a time. */
#ifndef PERCH_STAT_H
#define PERCH_STAT_H

#include <perch/target.h>

PERCH_BEGIN_DECLS

/* What gets a line of its own for each event. */
typedef enum perch_split {
    PERCH_SPLIT_NONE,
    PERCH_SPLIT_BY_THREAD, /* needs `pids` or `tids` */
    PERCH_SPLIT_BY_CPU,    /* this and the next two need all tasks as the target */
    PERCH_SPLIT_BY_CORE,
    PERCH_SPLIT_BY_SOCKET,
} perch_split;

typedef struct perch_stat perch_stat;

/* What it points to must outlive the handle. A list is separated by commas. */
typedef struct perch_stat_options {
    size_t size;
    const perch_listener *listener;

    /* What to count. */
    const char *events; /* in perf's syntax; by default, perf's usual ones */
    unsigned detail;    /* 1 to 3 add more and more cache events */
    bool no_events;     /* only take the time */
    bool user_only, kernel_only;
    /* In ftrace's syntax, for tracepoints: one for each of `events`, or NULL for none. */
    const char *const *filters;

    /* Where. With none of the targets it is the command, and without that either, all CPUs. */
    const char *const *command; /* the words of the workloads to come; ends with NULL */
    const char *pids, *tids;
    const char *cpus; /* as "0,2-3" */
    bool all_cpus;
    const char *cgroups;     /* one for all events, or a list with one, or none, for each */
    const char *each_cgroup; /* a list: count every event in each of these */
    bool no_inherit;

    /* When. */
    uint64_t delay_ns, duration_ns;
    uint64_t interval_ns;    /* print this often */
    unsigned interval_count; /* and at most this many times */

    /* How to print. The layouts are perf's. */
    perch_split split;
    const char *separator; /* gives CSV */
    bool json;             /* gives JSON Lines */
    bool group_digits;
    bool no_scale; /* leave a multiplexed count as it is */

    /* A list of figures to count for, such as "IPC,branch_miss_rate" or "TopdownL1". Their events
     * follow `events`, and take the place of the default ones. */
    const char *metrics;

    /* More targets, as in a perch_target. */
    const char *names, *user;
    bool children;
} perch_stat_options;

/* The results go to `fd`, which stays open. */
PERCH_API int perch_stat_open(const perch_stat_options *options, int fd, perch_stat **stat,
                              perch_error *error);
PERCH_API void perch_stat_close(perch_stat *stat);

/* Starts the workload, which is NULL if there is no command, and counts until it or the target
 * ends or the time is up. Each interval is written as it ends. */
PERCH_API int perch_stat_run(perch_stat *stat, perch_workload *workload, perch_error *error);

/* Ends this run and any later one. It may be called from a signal handler or another thread. */
PERCH_API void perch_stat_stop(perch_stat *stat);

/* Writes the totals, unless there were intervals. After several runs they are means with their
 * spread. */
PERCH_API int perch_stat_finish(perch_stat *stat, perch_error *error);

PERCH_END_DECLS

#endif
