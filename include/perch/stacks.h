/* What every thread of a running process is doing now: its stack, what it waits for, and deadlocks.
 * Threads: any number of these calls may run at once, on different processes. */
#ifndef PERCH_STACKS_H
#define PERCH_STACKS_H

#include <perch/samples.h>
#include <perch/target.h>

PERCH_BEGIN_DECLS

typedef struct perch_stacks_options {
    size_t size;
    bool json;    /* one object, on one line, for each process */
    bool no_stop; /* a thread that runs then has no stack, and some others a cut one */
} perch_stacks_options;

/* Writes to `fd`, which stays open. The target names processes or threads. Of the input, which may
 * be NULL, only the listener and what concerns names are used.
 *
 * It takes the right to attach a debugger. A thread that sleeps is read as it lies, unless that
 * gives a cut stack. Any other is stopped for a moment with ptrace, so the caller gets SIGCHLD, and
 * must not wait for unknown children meanwhile. */
PERCH_API int perch_stacks(const perch_target *target, const perch_input *input,
                           const perch_stacks_options *options, int fd, perch_error *error);

PERCH_END_DECLS

#endif
