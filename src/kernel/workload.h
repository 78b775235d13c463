#pragma once

#include <perch/target.h>
#include <sys/types.h>

struct perch_workload {
    pid_t pid;
    int gate; /* a socket: a byte from us releases the child, and an errno comes back on failure */
    int end_fd; /* readable once the child has ended */
    int folder; /* where it runs, or AT_FDCWD */
    char *name;
    bool has_started, has_ended;
    int exit_status;
};
