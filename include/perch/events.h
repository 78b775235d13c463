/* Saying what to count or sample, and how. Nothing here opens an event.
 * PERF_* constants are those of <linux/perf_event.h>, and HW_* of <linux/hw_breakpoint.h>.
 * Threads: a list is for one thread at a time; separate lists work on separate threads. */
#ifndef PERCH_EVENTS_H
#define PERCH_EVENTS_H

#include <perch/common.h>

PERCH_BEGIN_DECLS

/* An ordered list of events, some of which may form groups. */
typedef struct perch_events perch_events;

enum { PERCH_MAX_EVENTS = 8192 };

/* Where names are looked up. The defaults describe this machine. */
typedef struct perch_lookup_options {
    size_t size;
    const char *sysfs;   /* stands for /sys; vendor names, which need the real CPU, are then off */
    const char *tracefs; /* by default it is found, or mounted if that is allowed */
} perch_lookup_options;

PERCH_API int perch_events_new(const perch_lookup_options *options, perch_events **events,
                               perch_error *error);
PERCH_API void perch_events_free(perch_events *events);

/* Appends events in perf's syntax, such as "{cycles,instructions}:u,sched:sched_*". A failure
 * leaves the list as it was. */
PERCH_API int perch_events_parse(perch_events *events, const char *text, perch_error *error);

typedef enum perch_event_kind {
    PERCH_EVENT_CODE,       /* `type` and the configs */
    PERCH_EVENT_BREAKPOINT, /* `address`, `length` and `access` */
    PERCH_EVENT_KPROBE,     /* `function` and `offset`, or else `address` */
    PERCH_EVENT_UPROBE,     /* `path`, and `offset` from `function` or else from the file's start */
} perch_event_kind;

/* An event as typed values. */
typedef struct perch_event_definition {
    size_t size;
    perch_event_kind kind;
    uint32_t type;    /* PERF_TYPE_*, or a PMU's number */
    const char *name; /* by default one is made up */
    uint64_t config, config1, config2, config3, config4;
    uint64_t address;
    uint32_t length; /* by default 4 bytes, or that of an instruction */
    uint32_t access; /* HW_BREAKPOINT_*; by default reading and writing */
    const char *path, *function;
    uint64_t offset;
    bool on_return;        /* probe the function's return */
    bool joins_group;      /* put it in a group with the event before it */
    const char *modifiers; /* perf's letters, such as "upp" */
} perch_event_definition;

/* The `config` of a PERF_TYPE_HW_CACHE event, from three PERF_COUNT_HW_CACHE_* values. */
#define PERCH_CACHE_CONFIG(cache, operation, result) ((cache) | (operation) << 8 | (result) << 16)

/* Appends one event, and copies the strings. */
PERCH_API int perch_events_add(perch_events *events, const perch_event_definition *definition,
                               perch_error *error);

/* Each appends two events that sample every entry and every return, for perch_latency: of all
 * system calls, or of the functions of this name. `binary` is a path, a library such as "libc", or
 * a program in PATH. A function of Go is refused. A failure leaves the list as it was. */
PERCH_API int perch_events_add_syscalls(perch_events *events, perch_error *error);
PERCH_API int perch_events_add_function(perch_events *events, const char *binary,
                                        const char *function, perch_error *error);

/* A wildcard adds one event for each match. An event that spans several PMUs, as on a hybrid CPU,
 * is one event. */
PERCH_API size_t perch_events_count(const perch_events *events);

/* NULL past the end. The text lasts as long as the list. */
PERCH_API const char *perch_events_name(const perch_events *events, size_t index);

/* How events are counted and sampled. An event's own terms and modifiers, such as "/period=9/u",
 * take precedence. An option that the kernel lacks is refused by the name that it has here. */
typedef struct perch_event_options {
    size_t size;

    /* Counting. */
    bool exclude_user, exclude_kernel, exclude_hypervisor, exclude_host, exclude_guest;
    bool exclude_idle;
    bool exclusive, pinned; /* for leaders: alone on the PMU; never multiplexed */
    bool start_enabled;
    bool inherit;         /* follow new threads and processes */
    bool inherit_threads; /* follow new threads only */
    bool enable_on_exec, remove_on_exec;
    uint64_t read_format; /* PERF_FORMAT_*, besides those that the library needs */

    /* Sampling: every `period` events, or else `frequency` times a second. */
    uint64_t period, frequency;
    unsigned precision;     /* 0 to 3, as that many "p" modifiers */
    bool identify_all;      /* every record says who and when, as samples do */
    uint64_t sample_fields; /* PERF_SAMPLE_*; the options below add the bits that they need */
    uint64_t user_registers, interrupt_registers; /* masks, in perf's numbering */
    uint32_t user_stack_size;                     /* a multiple of 8, up to 65528 */
    uint32_t max_stack;                           /* frames in a call chain */
    bool exclude_user_chain, exclude_kernel_chain;
    bool defer_user_chain;  /* it comes later, in a record of its own */
    uint64_t branch_filter; /* PERF_SAMPLE_BRANCH_* */

    /* Records besides samples. The first event of a list carries them for all. */
    bool record_tasks;       /* FORK and EXIT */
    bool record_child_reads; /* READ, when a child ends */
    bool record_comms;       /* COMM, marked when it comes from exec */
    bool record_code_maps, record_data_maps;
    bool old_maps;      /* MMAP in place of MMAP2 */
    bool map_build_ids; /* in place of the device and inode */
    bool record_cgroups, record_ksymbols, record_bpf, record_text_pokes, record_switches;
    bool record_namespaces, record_deferred_chains;

    /* The ring buffer. */
    uint32_t wakeup_samples, wakeup_bytes; /* at most one of these */
    bool overwrite;                        /* keep the newest records, not the oldest */
    bool use_clock;
    int32_t clock; /* CLOCK_MONOTONIC and the like */

    /* SIGTRAP on each overflow. It implies remove_on_exec. */
    bool sigtrap;
    uint64_t sigtrap_data; /* arrives as si_perf_data */

    /* The AUX buffer, which belongs to a group's leader. */
    uint32_t aux_wakeup_bytes;
    bool aux_start_paused;
    bool aux_output, aux_pause, aux_resume; /* what the other members do on overflow */
    uint64_t aux_sample_size;               /* bytes of it in each sample of the other members */
} perch_event_options;

/* For callers who open events themselves: fills in a perf_event_attr of `attr_size` bytes, and
 * fails if a field that is set lies past them. An event has one `part` for each PMU that it spans;
 * the call returns 1, or 0 past the last part. A probe's attr points into the list, and names
 * only the first of the probe's places. */
PERCH_API int perch_events_attr(const perch_events *events, size_t index, size_t part,
                                const perch_event_options *options, void *attr, size_t attr_size,
                                perch_error *error);

PERCH_END_DECLS

#endif
