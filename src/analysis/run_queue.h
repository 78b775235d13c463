/* How long a thread waited for a CPU after a wake-up that nobody saw, as one by a timer or a disk.
 *
 * The kernel sums each thread's time on run queues. What that sum gains between two readings, less
 * the preemptions and the wake-ups that were seen, belongs to the other waits that ended there. If
 * that is one wait, the result is exact, and several share it equally. So readings and switches
 * must be given ahead of the waits that are asked about.
 */
#pragma once

#include "base/map.h"

struct run_queue_reading {
    uint64_t began, ended; /* the reading */
    uint64_t delay;        /* nanoseconds on run queues */
    uint64_t turns;        /* how often the thread has been given a CPU */
};

struct run_queue_event {
    uint64_t time;
    int32_t tid;
    enum { FALLS_ASLEEP, IS_PREEMPTED, IS_WOKEN, GETS_CPU } kind;
};

/* Zeroed, it knows no thread. */
struct run_queues {
    struct map by_tid;
};

/* Each kind comes in time order. Both return false when memory runs out. */
bool run_queues_add_reading(struct run_queues *queues, int32_t tid,
                            struct run_queue_reading reading);
bool run_queues_add_event(struct run_queues *queues, struct run_queue_event event);

/* Call it each time that a thread gets a CPU, after a wait of this length. It gives 0 where the
 * wake-up was seen, and where readings are missing. */
uint64_t run_queues_estimate(struct run_queues *queues, int32_t tid, uint64_t time,
                             uint64_t length);

void run_queues_forget(struct run_queues *queues, int32_t tid);
void run_queues_free(struct run_queues *queues);
