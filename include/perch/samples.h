/* The samples of a recording: in time order, unwound, filtered and named. */
#ifndef PERCH_SAMPLES_H
#define PERCH_SAMPLES_H

#include <perch/reader.h>

PERCH_BEGIN_DECLS

/* What to read, and how. Every call that reads samples takes one. What it points to must outlive
 * the call, or the handle that the call makes. A list is separated by commas. */
typedef struct perch_input {
    size_t size;
    const char *path;              /* "perf.data" by default; "-" is standard input */
    const char *const *more_paths; /* ends with NULL; for the calls that merge recordings */
    const perch_listener *listener;
    unsigned jobs; /* threads to use; by default, one for each CPU allowed */
    bool strict;   /* damage is a failure, not a warning */

    /* Where names come from, besides the recording and the usual places. */
    const char *symfs, *kallsyms, *vmlinux;
    const char *debug_dirs; /* separated by colons */
    bool debuginfod;        /* ask the servers in DEBUGINFOD_URLS */

    /* Work to leave out. */
    bool no_stacks; /* only the sampled address */
    bool no_inline;
    bool no_lines;
    bool no_stitch; /* never join a cut stack to an earlier one */

    /* Keep only the samples that match all of these. */
    const char *events, *pids, *tids, *comms; /* lists */
    const char *binaries, *functions;         /* lists; they apply to the sampled address */
    const char *cpus;                         /* as "0,2-3" */
    const char *time;                         /* "START,END" in seconds; either may be empty */
    const char *labels;                       /* a list of KEY=VALUE */
    const char *where;                        /* a C expression over a tracepoint's fields */

    const char *weight; /* "period", "samples" or "field:NAME" */
    bool wall;          /* running and waiting time as one event, in nanoseconds */
} perch_input;

/* One function at an address. Inlining gives an address several. */
typedef struct perch_frame {
    const char *label;    /* the function, or else "libfoo.so+0x1234" or "[unknown]" */
    const char *function; /* demangled, without parameters; NULL when it is not known */
    const char *binary;   /* a path; NULL when the address was not mapped */
    const char *binary_name;
    const char *file; /* NULL when it is not known */
    uint32_t line;
    bool is_inline, is_kernel, is_jit;
    uint64_t offset;          /* in the binary's file; the ip for kernel, JIT and unmapped code */
    uint64_t function_offset; /* from the start of the function that holds the code */
} perch_frame;

/* How much a counter of a sampled group rose since the thread's last sample. */
typedef struct perch_sample_counter {
    const perch_event *event;
    uint64_t change;
} perch_sample_counter; /* its layout is final */

typedef struct perch_sample {
    const perch_record *record; /* for the pid, tid, time, CPU and every raw field */
    const perch_event *event;
    const char *comm;   /* the thread's name at that moment; lasts as long as the handle */
    const char *cgroup; /* likewise, or NULL */
    uint64_t period;
    uint64_t weight; /* as perch_input.weight and .wall say */
    uint32_t stack;  /* samples with the same number have the same frames */
    perch_stack_state state;
    const perch_sample_counter *counters;
    size_t counter_count;
} perch_sample;

typedef struct perch_samples perch_samples;

/* Opens input->path. It may start threads, which end when the handle is closed. */
PERCH_API int perch_samples_open(const perch_input *input, perch_samples **samples,
                                 perch_error *error);
PERCH_API void perch_samples_close(perch_samples *samples);

/* Returns 1 and lends a sample until the next call, or 0 at the end. */
PERCH_API int perch_samples_next(perch_samples *samples, const perch_sample **sample,
                                 perch_error *error);

/* Names a stack, leaf first, and returns the number of its frames, which is at least 1. The array
 * is lent until the next call of this function; the frames last as long as the handle. */
PERCH_API int perch_samples_frames(perch_samples *samples, uint32_t stack,
                                   const perch_frame *const **frames, perch_error *error);

/* It lasts as long as the handle. */
PERCH_API perch_header *perch_samples_header(perch_samples *samples);

PERCH_END_DECLS

#endif
