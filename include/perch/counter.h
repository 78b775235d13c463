/* Counting events.
 * Threads: a handle is for one thread at a time, unless a function says which it must be. */
#ifndef PERCH_COUNTER_H
#define PERCH_COUNTER_H

#include <perch/events.h>
#include <perch/target.h>

PERCH_BEGIN_DECLS

/* A list of events, open on a target. The events of one {group} count over exactly the same time.
 * An `event` below is an index in the list. */
typedef struct perch_counters perch_counters;

typedef enum perch_accuracy {
    PERCH_EXACT,     /* it counted all the time that it was enabled */
    PERCH_SCALED,    /* it shared the hardware, so `value` is an estimate */
    PERCH_NEVER_RAN, /* it was never enabled or never got the hardware, or is pinned and lost it */
    PERCH_UNAVAILABLE, /* it could not be opened; see `skip_unavailable` */
} perch_accuracy;

typedef struct perch_reading {
    uint64_t value;                      /* scaled up to the whole of time_enabled */
    uint64_t count;                      /* as the kernel counted it */
    uint64_t time_enabled, time_running; /* in nanoseconds */
    uint64_t lost;                       /* samples that found the buffer full, if asked for */
    perch_accuracy accuracy;
} perch_reading; /* its layout is final */

/* One of the pairs of a thread and a CPU that a target comes down to. */
typedef struct perch_place {
    int32_t pid, tid; /* -1 for every task */
    int32_t cpu;      /* -1 for every CPU */
    const char *comm; /* the thread's name when it was opened, or NULL */
} perch_place;

typedef struct perch_counters_options {
    size_t size;
    const perch_event_options *event_options; /* for all the events */
    bool skip_unavailable;                    /* a lacking or refused event is no failure */
} perch_counters_options;

/* `events` is not needed afterwards. Where the kernel refuses to count itself, an event that names
 * no privilege level counts user space only, and its name gains ":u". Counters on a workload start
 * at its exec with `enable_on_exec`; others start with `start_enabled` or when they are enabled. */
PERCH_API int perch_counters_open(const perch_events *events, const perch_target *target,
                                  const perch_counters_options *options, perch_counters **counters,
                                  perch_error *error);
PERCH_API void perch_counters_close(perch_counters *counters);

/* Start and stop every event in every place. The counts are kept. */
PERCH_API int perch_counters_enable(perch_counters *counters, perch_error *error);
PERCH_API int perch_counters_disable(perch_counters *counters, perch_error *error);

/* Sets counts and times back to zero. */
PERCH_API int perch_counters_reset(perch_counters *counters, perch_error *error);

/* Fills in one reading for each of the first `count` events, summed over all places. Counters of
 * the calling thread are read without a system call where the CPU allows, so the child of a fork
 * must not read them. For tasks on named CPUs the kernel cannot tell time elsewhere from time
 * without the hardware, so those readings are never scaled. */
PERCH_API int perch_counters_read(perch_counters *counters, perch_reading *readings, size_t count,
                                  perch_error *error);

/* The same for one place. */
PERCH_API int perch_counters_read_place(perch_counters *counters, size_t place,
                                        perch_reading *readings, size_t count, perch_error *error);

/* These three lend what lasts as long as the counters, and give NULL past the last. Only an event
 * that is PERCH_UNAVAILABLE has a failure. */
PERCH_API const perch_place *perch_counters_place(const perch_counters *counters, size_t place);
PERCH_API const char *perch_counters_name(const perch_counters *counters, size_t event);
PERCH_API const perch_error *perch_counters_failure(const perch_counters *counters, size_t event);

/* Whether every task of the target has ended. It never has for CPUs or a cgroup. */
PERCH_API bool perch_counters_target_ended(const perch_counters *counters);

/* The kernel's descriptor, which stays ours, and the id that records carry. -1 and 0 if the event
 * is not open in that place. */
PERCH_API int perch_counters_fd(const perch_counters *counters, size_t event, size_t place);
PERCH_API uint64_t perch_counters_id(const perch_counters *counters, size_t event, size_t place);

/* A new period, or a new frequency for an event that was opened with one. Records that still wait
 * in a sampler will state the new period too, so take them first. */
PERCH_API int perch_counters_set_period(perch_counters *counters, size_t event, uint64_t period,
                                        perch_error *error);

/* A tracepoint's filter in ftrace's syntax, or an AUX event's address filter. */
PERCH_API int perch_counters_set_filter(perch_counters *counters, size_t event, const char *filter,
                                        perch_error *error);

/* Gives a breakpoint the address, length and access of the first event of `breakpoint`, and
 * enables it. */
PERCH_API int perch_counters_move_breakpoint(perch_counters *counters, size_t event,
                                             const perch_events *breakpoint, perch_error *error);

/* Runs a loaded BPF program at each hit. */
PERCH_API int perch_counters_attach_bpf(perch_counters *counters, size_t event, int program_fd,
                                        perch_error *error);

/* Returns how many BPF programs are attached to a tracepoint or probe, and stores the ids of the
 * first `capacity`. */
PERCH_API int perch_counters_query_bpf(perch_counters *counters, size_t event, uint32_t *ids,
                                       size_t capacity, perch_error *error);

/* Switches every counter that the calling thread has opened, in one system call. */
PERCH_API int perch_counters_switch_own(bool on, perch_error *error);

PERCH_END_DECLS

#endif
