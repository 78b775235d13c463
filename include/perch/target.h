/* Whose work is counted or sampled, and launching a command to be that.
 * Threads: a workload is for one thread at a time. */
#ifndef PERCH_TARGET_H
#define PERCH_TARGET_H

#include <perch/common.h>

PERCH_BEGIN_DECLS

/* A command that is held just before its exec, so that events can be opened on it first. It gets
 * the caller's environment, ignored signals and resource limits as they are at perch_workload_open,
 * and every descriptor that is not close-on-exec. All of the library's own are. Where the kernel
 * lacks pidfd_open, a thread of the library waits for the command, and lasts as long as that. */
typedef struct perch_workload perch_workload;

typedef struct perch_workload_options {
    size_t size;
    bool output_to_stderr; /* for when standard output carries a recording */

    /* Each is needed only during perch_workload_open. NULL leaves the caller's own. */
    const char *const *environment; /* each "NAME=VALUE"; ends with NULL */
    const char *folder;             /* where it runs, and where a relative argv[0] is found */
    /* descriptors[N] becomes the command's descriptor N, unless it is -1. They stay the caller's,
     * and may be close-on-exec. `output_to_stderr` takes effect after them. */
    const int *descriptors;
    size_t descriptor_count; /* at most 1024 */
} perch_workload_options;

/* `argv` ends with NULL, and its first word is looked up in the caller's PATH. */
PERCH_API int perch_workload_open(const char *const *argv, const perch_workload_options *options,
                                  perch_workload **workload, perch_error *error);

/* A command that was never released does not run. One that still runs is left running. */
PERCH_API void perch_workload_close(perch_workload *workload);

PERCH_API int32_t perch_workload_pid(const perch_workload *workload);

/* Releases the command. It fails if the command cannot be run. */
PERCH_API int perch_workload_start(perch_workload *workload, perch_error *error);

/* Returns 1 once the command has ended, and 0 if it has not after `timeout_ms` (-1 for no limit)
 * or when a signal handler ran. `exit_status` is as a shell gives it: 128 + N after signal N, and
 * 127 if it was never released. */
PERCH_API int perch_workload_wait(perch_workload *workload, int timeout_ms, int *exit_status,
                                  perch_error *error);

/* Name tasks, a cgroup or CPUs. When none of these is named, the target is the workload, or without
 * one the calling thread. Beside them, a workload only marks the end. Lists have commas. */
typedef struct perch_target {
    size_t size;
    perch_workload *workload; /* not yet started; it must outlive what is opened on it */
    int32_t pid;              /* a process, with all its threads */
    const char *pids, *tids;  /* lists of processes and of single threads */
    const char *cgroup;       /* a folder, absolute or below the cgroup mount */
    bool all_cpus;            /* every task */
    const char *cpus;         /* as "0,2-3": only work on these; alone, it means every task there */

    /* Processes are sought when the events are opened. With both of these, a process must fit both.
     * The caller is never found, nor are those that it may not measure. */
    const char *names; /* a list, of the kernel's names or those of programs and scripts */
    const char *user;  /* a name or a number; the effective user counts */
    bool children;     /* also the descendants that the target's processes already have */
} perch_target;

PERCH_END_DECLS

#endif
