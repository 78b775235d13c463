/* The thread that looks at the target's threads just after they have switched, for what the kernel
 * does not put in the rings: their time on run queues, and without privileges their stacks. It
 * never stops one. Reading /proc can block, which the draining thread must not. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "base/vec.h"
#include "capture/peek.h"

struct sighting {
    int32_t pid, tid;
    uint64_t began, ended; /* the looking, on the clock of the records */
    bool has_reading, is_asleep;
    struct run_queue_reading reading;

    /* Of one that is asleep. */
    struct peek peek;
    enum wait_reason reason;
    size_t stack_size;
    _Alignas(uint64_t) uint8_t stack[];
};

typedef VEC(struct sighting *) sighting_list;

struct watcher;

/* With `reads_sleepers`, each thread that has gone to sleep has its stack copied. NULL when memory
 * runs out. */
struct watcher *watcher_new(clockid_t clock, bool reads_sleepers);
int watcher_start(struct watcher *watcher, perch_error *error);
void watcher_free(struct watcher *watcher);

/* For the draining thread: how often it should look at the rings, each record that it finds, and
 * the end of each pass. */
uint64_t watcher_tick_ns(const struct watcher *watcher);
void watcher_notice(struct watcher *watcher, const perch_record *record);
void watcher_end_pass(struct watcher *watcher);

/* Reads a sleeping thread at once, on the calling thread. */
void watcher_look_now(struct watcher *watcher, int32_t pid, int32_t tid);

/* Appends the sightings so far, which the caller frees. Returns false when memory runs out. */
bool watcher_take(struct watcher *watcher, sighting_list *sightings);

/* Whether the kernel has refused to show a thread. */
bool watcher_was_refused(const struct watcher *watcher);
