/* A capture, as the recorder sees it. */
#pragma once

#include "capture/live_source.h"
#include "samples/samples.h"

struct perch_capture {
    const perch_listener *listener;
    struct setup setup;
    perch_header *header; /* every record's event is one of these */
    const char **argv;    /* or NULL */
    struct arena arena;

    struct queue queue;
    struct channel channel;
    int request_fds[2];
    struct drain drain;
    struct live_source live;

    bool has_started;
    atomic_bool was_told_to_stop; /* by the caller */
    perch_capture_summary summary;
    struct cpu_time cpu_time; /* of the summary's files */
};

/* A header like the capture's own, for one file's names and labels. The caller frees it, even after
 * a failure. */
int capture_new_header(const perch_capture *capture, perch_header **result, perch_error *error);

/* Turns on the events and releases the workload. */
int capture_start(perch_capture *capture, perch_error *error);

/* Ends the sampling, for reasons of our own. */
void capture_stop(perch_capture *capture);

static inline struct source capture_source(perch_capture *capture) {
    struct runtimes *runtimes = capture->live.lookout.prompt.runtimes;
    return (struct source){&capture->live,
                           live_source_next,
                           capture->header,
                           .live = true,
                           .fd = capture->queue.ready_fd,
                           .runtimes = runtimes,
                           .managed = runtimes ? runtimes_names(runtimes) : NULL};
}
