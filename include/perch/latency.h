/* How long system calls and probed functions took: what `perch latency` prints.
 * perch_events_add_syscalls and perch_events_add_function give the events to record.
 * Threads: any number of these calls may run at once. */
#ifndef PERCH_LATENCY_H
#define PERCH_LATENCY_H

#include <perch/samples.h>

PERCH_BEGIN_DECLS

typedef struct perch_latency_options {
    size_t size;
    const char *calls; /* only the rows of these names, separated by commas */
    bool json;
    bool histograms; /* in text, each row's in full */
    bool stacks;     /* each row's slowest calls, and where they were made */
} perch_latency_options;

/* Writes to `fd`, which stays open. A call counts if its entry passes the input's filters, or its
 * return passes input->where. Fails with PERCH_NO_SAMPLES if there is no call. */
PERCH_API int perch_latency(const perch_input *input, const perch_latency_options *options, int fd,
                            perch_error *error);

PERCH_END_DECLS

#endif
