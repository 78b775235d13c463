/* Events that are open on a target, as samplers and the recorder build on them. */
#pragma once

#include <pthread.h>

#include "kernel/open.h"
#include "kernel/places.h"
#include "kernel/stand_in.h"
#include "records/event.h"

/* The read format without which a reading cannot say whether it is exact. */
enum { BOTH_TIMES = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING };

/* What the kernel reports for one descriptor. */
struct tally {
    uint64_t count, enabled, running, lost;
};

/* The count, scaled up to all the time that it was enabled. */
uint64_t tally_scaled(const struct tally *tally);

/* A counter in one place. */
struct slot {
    int fd; /* -1 where the event does not apply, or the thread had ended */
    struct tally latest, at_reset;
    bool is_evicted; /* it is pinned and lost the hardware, so `latest` is out of date */
    struct perf_event_mmap_page *page; /* for reading from user space, or NULL */
};

/* One event_spec. */
struct counter {
    struct event_spec spec; /* `index` and `leader` count across all the lists that were added */
    struct attr attr;       /* after fallbacks, once it is open */
    bool is_everywhere;     /* the target's CPUs and cgroup do not limit it */
    bool is_open;           /* somewhere, so its attr is final */
    bool fell_to_user;      /* the kernel is left out for lack of privileges */
    perch_error *failure;   /* why it is unavailable, or NULL */
    /* If it ignores the target's tasks: a place for each CPU, to use for the first task's. */
    const perch_place *whole_cpus;
    struct stand_in stand_in;
    VEC(struct slot) slots; /* by place */
};

struct perch_counters {
    struct places places;
    VEC(struct counter) all;
    size_t event_count;
    size_t opened_places;
    bool skip_unavailable;
    bool is_lone;    /* one counter of one thread, which reads as a count and two times */
    pthread_t owner; /* the thread whose slots have pages */
    uint64_t *words; /* room for one read of the largest group */
    size_t words_size;
    struct tally *sums; /* room for one of each event */
    struct arena arena;
};

/* perch_counters_open in its steps. Attrs may be changed between adding and opening. The lists must
 * last until the last opening. */
int counters_new(const perch_target *target, enum spread spread, perch_counters **result,
                 perch_error *error);
int counters_add(perch_counters *counters, const perch_events *events,
                 const perch_event_options *options, perch_error *error);

/* Has a counter that is not yet open count all tasks. Returns false when memory runs out. */
bool counters_widen(perch_counters *counters, struct counter *counter);

/* Opens every counter in the places that are new since the last call. */
int counters_open_places(perch_counters *counters, perch_error *error);

/* Adds one event to `events` for each counter, in order, with its ids. */
int counters_describe(const perch_counters *counters, struct event_list *events,
                      perch_error *error);

/* The tracepoint whose format the counter's samples have, or NULL. */
static inline const char *counter_tracepoint(const struct counter *counter) {
    bool has_fields = counter->stand_in.id && counter->attr.sample_type & PERF_SAMPLE_RAW;
    return has_fields ? counter->stand_in.name : counter->spec.tracepoint;
}

/* The descriptor that leads a member's group in a place, or -1 if the member itself does. */
int counter_group_fd(const perch_counters *counters, const struct counter *member, size_t place);

/* Enables or disables the groups among the counters from `first` up to `end`. */
int counters_switch(perch_counters *counters, size_t first, size_t end, bool on,
                    perch_error *error);

#define ALL_EVENTS SIZE_MAX

/* Makes an ioctl on every descriptor of an event. `action` completes "cannot ...". */
int counters_control(const perch_counters *counters, size_t event, unsigned long request,
                     uintptr_t argument, const char *action, perch_error *error);

/* 0 for a slot that is not open. */
uint64_t slot_id(const struct slot *slot);
