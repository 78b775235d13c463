/* The events that this machine has names for: what `perch list` prints.
 * Threads: any number of these calls may run at once. */
#ifndef PERCH_LIST_H
#define PERCH_LIST_H

#include <perch/common.h>

PERCH_BEGIN_DECLS

typedef struct perch_list_options {
    size_t size;
    const perch_listener *listener;
    /* Ends with NULL. Each is a kind (hardware, software, cache, pmu, vendor, tracepoint), a shell
     * pattern or a part of a name; or "usdt:BINARY", for the probes in a program. By default, every
     * event of the machine is listed. */
    const char *const *patterns;
    bool json;
} perch_list_options;

/* Writes to `fd`, which stays open, and marks the events that cannot be opened. */
PERCH_API int perch_list(const perch_list_options *options, int fd, perch_error *error);

PERCH_END_DECLS

#endif
