/* Profiling live: a capture samples a target, and becomes a recording or a stream of samples.
 * Threads: a capture and its samples are for one thread at a time, but for perch_capture_request.
 */
#ifndef PERCH_CAPTURE_H
#define PERCH_CAPTURE_H

#include <perch/events.h>
#include <perch/samples.h>
#include <perch/target.h>

PERCH_BEGIN_DECLS

/* A thread of its own empties the kernel's buffers into a bounded queue, and never waits for the
 * consumer. What does not fit is counted, and reported in LOST records. */
typedef struct perch_capture perch_capture;

/* A list is separated by commas. */
typedef struct perch_capture_options {
    size_t size;
    const perch_listener *listener; /* must outlive the capture */

    /* The rate and whatever is wanted besides stacks and the records that naming needs. By default
     * events are sampled at 999 Hz on CLOCK_MONOTONIC; tracepoints and probes, at every hit. */
    const perch_event_options *event_options;
    const char *const *filters; /* one for each event of the list, or NULL for none */
    const char *branch_filter;  /* as in perf record -j */
    /* "dwarf[,SIZE]", "fp[,defer]", "lbr" or "none". The default is "dwarf", except that
     * tracepoints then get no stacks. */
    const char *call_graph;
    bool off_cpu;               /* add the event "offcpu-time": each wait, in nanoseconds */
    size_t ring_size, aux_size; /* bytes for each CPU; by default they suit the rate */

    /* Tasks to leave out. */
    bool no_inherit;               /* the target's new threads and children */
    const char *exclude_tids;      /* a list */
    const char *exclude_threads;   /* a list of names */
    const char *exclude_processes; /* likewise */
    bool include_self;             /* among all tasks, keep the calling process too */

    /* When to sample. It also ends with the workload, or when the target's tasks have ended. */
    bool start_disabled;
    uint64_t delay_ns, duration_ns;
    /* "fifo:COMMANDS[,ACKS]" or "fd:COMMANDS[,ACKS]": where to read perf's commands enable,
     * disable, snapshot, stop and ping, and to answer each. A FIFO that is missing is made. */
    const char *control;
    const char *const *argv; /* the command line that the recording is to show; ends with NULL */

    /* Sample the first event, a clock or cycles, on whole CPUs, and keep only the target's samples.
     * Threads that end within one period are then seen too. It takes the privileges that sampling
     * all tasks does. */
    bool whole_cpus;

    /* With "dwarf", stacks get the frames of Python, Java and JavaScript, which are read from the
     * target's memory. For Python, that starts a thread on each CPU. This turns it off. */
    bool no_runtimes;
} perch_capture_options;

/* NULL `events` are cycles. Where those cannot be sampled cpu-clock stands in: the summary says so,
 * and so does the listener if cycles were asked for by name. The listener also hears when a
 * frequency is lowered to the kernel's limit. Of the arguments, only the listener and the target's
 * workload are needed afterwards. Nothing runs until one call of perch_capture_record or
 * perch_capture_samples starts the events and the workload. */
PERCH_API int perch_capture_open(const perch_events *events, const perch_target *target,
                                 const perch_capture_options *options, perch_capture **capture,
                                 perch_error *error);
PERCH_API void perch_capture_close(perch_capture *capture);

typedef enum perch_request {
    PERCH_REQUEST_ENABLE,
    PERCH_REQUEST_DISABLE,
    PERCH_REQUEST_SNAPSHOT, /* write the backtrack, or start the next file of a rotation */
    PERCH_REQUEST_STOP,     /* end the capture, after all that has happened so far */
} perch_request;

/* May be called from any thread, and from a signal handler. It does not wait. After
 * PERCH_REQUEST_STOP, a pipe that takes nothing for a second is given up. */
PERCH_API void perch_capture_request(perch_capture *capture, perch_request request);

/* Starts the capture as a live source: perch_samples_next returns -EAGAIN while nothing is ready.
 * input->path is not used. Close the samples before the capture. */
PERCH_API int perch_capture_samples(perch_capture *capture, const perch_input *input,
                                    perch_samples **samples, perch_error *error);

/* Poll it for input after -EAGAIN. It stays ours. */
PERCH_API int perch_capture_fd(const perch_capture *capture);

/* Where and how a capture is recorded. */
typedef struct perch_capture_output {
    size_t size;
    /* "perf.data" by default; an earlier file becomes PATH.old. "-" is standard output, which like
     * all else that is not a regular file gets perf's pipe mode. */
    const char *path;
    unsigned compression;      /* a zstd level; 0 is none */
    bool no_unwind;            /* keep the copies of the stack, which may hold secrets */
    bool no_stitch;            /* never join a cut stack to an earlier one */
    const char *const *labels; /* each "KEY=VALUE"; ends with NULL */
    /* Stop at this many bytes of records. It bounds each file of a rotation, and the memory of a
     * backtrack (256 MiB by default). */
    uint64_t max_size;

    /* At most one of these two. Each makes a series of whole recordings, named PATH.TIME. */
    uint64_t rotate_ns;    /* start a new file this often */
    uint64_t backtrack_ns; /* write only this much of the past, on request and at the end; the
                            * latest is PATH itself */
    unsigned keep;         /* delete all but the newest files of the series */
} perch_capture_output;

/* Summed over all files. */
typedef struct perch_capture_summary {
    uint64_t samples;
    uint64_t lost;    /* for lack of room in a buffer */
    uint64_t skipped; /* by the kernel although there was room, as when its timer is late */
    uint64_t complete_stacks, joined_stacks, cut_stacks; /* the rest could not be checked */
    uint64_t frames, named_frames;
    uint64_t files, bytes;
    bool lacks_cycles; /* so cpu-clock was sampled in their place */

    /* The target's CPU time, and the part that has no samples because tasks ended too soon. They
     * are 0 unless the first event is a clock or cycles, and follows tasks. */
    uint64_t cpu_time_ns, missed_ns;
    const char *missed_advice; /* the cause and remedy; NULL unless enough was missed to matter */
    uint64_t unread_stacks;    /* they lack frames of Python, Java or JavaScript */

    uint64_t stackless_waits;          /* samples of off-CPU time for which no stack could be had */
    uint64_t waiting_ns, stackless_ns; /* the time of all waits, and of those */
} perch_capture_summary;

/* Starts the capture and records it to its end. The summary lasts as long as the capture. After a
 * failure, such as a full disk, what was written stays readable. The workload is not waited for. */
PERCH_API int perch_capture_record(perch_capture *capture, const perch_capture_output *output,
                                   const perch_capture_summary **summary, perch_error *error);

PERCH_END_DECLS

#endif
