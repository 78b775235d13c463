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

    /* For names that hold commas, as those of C++ do. Each array ends with NULL, and adds to the
     * list in `comms`, `binaries` or `functions`. */
    const char *const *comm_names, *const *binary_names, *const *function_names;

    /* Filters on whole stacks, as in pprof. Each is an extended regular expression, which is sought
     * in every frame's function, source file and binary. */
    const char *focus;  /* keep only the stacks that have a matching frame */
    const char *ignore; /* drop those that have */
    const char *hide;   /* take such frames out, so that their cost is their callers' */

    bool no_demangle; /* a function that is not inlined goes by its symbol, as in "_Z4areai" */

    /* The summary, the HTML page and annotate give the cost of a runtime's own native frames to the
     * Python, Java or JavaScript that they run. This keeps those frames. */
    bool interpreter_frames;

    /* Lets a recording's stack copies and its binaries' names be read through mappings, which is
     * faster. If a file is cut meanwhile, a touch raises SIGBUS. The program's handler must then
     * map zeros over the page and return. What was read from that file is checked, and not used. */
    bool handles_sigbus;
} perch_input;

typedef enum perch_frame_kind {
    PERCH_FRAME_UNKNOWN, /* the address lies in no known code */
    PERCH_FRAME_FILE,    /* a program or a library */
    PERCH_FRAME_VDSO,
    PERCH_FRAME_KERNEL,
    PERCH_FRAME_MODULE,
    PERCH_FRAME_JIT,
    PERCH_FRAME_MARK,    /* no code, but a remark such as "[off-cpu]" */
    PERCH_FRAME_MANAGED, /* Python, Java or JavaScript, whose binary is "[python]" and so on */
} perch_frame_kind;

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
    perch_frame_kind kind;
    uint32_t location; /* frames of one handle with the same number are at the same address */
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

/* A handle is for one thread at a time. Its frames never change, so any thread may read them. */
typedef struct perch_samples perch_samples;

/* Opens input->path. It may start threads, which end when the handle is closed. */
PERCH_API int perch_samples_open(const perch_input *input, perch_samples **samples,
                                 perch_error *error);

/* The same for the records that a reader has left, which must come in time order. It takes over the
 * reader, also when it fails. */
PERCH_API int perch_samples_open_reader(perch_reader *reader, const perch_input *input,
                                        perch_samples **samples, perch_error *error);

/* The same for a descriptor, as perch_reader_open_fd reads it. */
PERCH_API int perch_samples_open_fd(int fd, const perch_input *input, perch_samples **samples,
                                    perch_error *error);
PERCH_API void perch_samples_close(perch_samples *samples);

/* Returns 1 and lends a sample until the next call, or 0 at the end. A wait that ended on the run
 * queue comes as two, once the thread runs again: its sleep, and the rest under "[runnable]". */
PERCH_API int perch_samples_next(perch_samples *samples, const perch_sample **sample,
                                 perch_error *error);

/* The same, but it stops at every record, such as a mapping or a switch. `sample` is NULL for a
 * record that is no sample, and for a sample that the filters drop. A wait comes whole. */
PERCH_API int perch_samples_next_record(perch_samples *samples, const perch_record **record,
                                        const perch_sample **sample, perch_error *error);

/* As perch_samples_next, but it waits for a live source. Returns -EAGAIN after `timeout_ms` (-1 for
 * no limit), or when a signal handler ran. */
PERCH_API int perch_samples_wait(perch_samples *samples, int timeout_ms,
                                 const perch_sample **sample, perch_error *error);

/* How many samples the recorder or the kernel has lost so far. */
PERCH_API uint64_t perch_samples_lost(const perch_samples *samples);

/* Names a stack, leaf first, and returns the number of its frames, which is at least 1. The array
 * is lent until the next call of this function; the frames last as long as the handle. */
PERCH_API int perch_samples_frames(perch_samples *samples, uint32_t stack,
                                   const perch_frame *const **frames, perch_error *error);

/* For one of the handle's frames: the build id of its binary, and the address that the ELF file
 * gives to it, as addr2line takes it. Both may open the file, and return false if it is not known.
 */
PERCH_API bool perch_samples_build_id(perch_samples *samples, const perch_frame *frame,
                                      perch_build_id *id);
PERCH_API bool perch_samples_vaddr(perch_samples *samples, const perch_frame *frame,
                                   uint64_t *vaddr);

/* It lasts as long as the handle. */
PERCH_API perch_header *perch_samples_header(perch_samples *samples);

PERCH_END_DECLS

#endif
