/* The thread that empties the rings, keeps the time and obeys commands. It never touches a file. */
#pragma once

#include <stdatomic.h>

#include "capture/channel.h"
#include "capture/copies.h"
#include "capture/queue.h"
#include "capture/setup.h"
#include "capture/watcher.h"

struct drain {
    /* Set by the owner before the start. */
    struct setup *setup;
    const struct event_list *events;
    struct queue *queue;
    struct channel *channel;
    struct watcher *watcher; /* or NULL */
    int request_fd;          /* each byte is a perch_request */
    uint64_t delay_ns, duration_ns, snapshot_every_ns;
    bool reads_often; /* files will begin or end between snapshots, and need a usage there */

    /* Set by the owner once all is running, so that an answer on the channel means just that. */
    atomic_bool is_listening;

    /* Set by the owner while samples point into memory that will not stay as it is. */
    atomic_bool is_urgent;

    /* The owner may read these once it has the batch with BATCH_END. */
    int status;
    perch_error error;

    /* The rest starts zeroed. */
    pthread_t thread;
    bool is_running;
    struct decoder *decoder;
    _Atomic uint64_t shortened_stacks; /* of hits, while the consumer was behind; any may read it */
    struct batch *batch;  /* being filled; there always is one, so the end can always be told */
    struct copies copies; /* of that batch */
    size_t fullest;       /* the most bytes that the last pass found in a ring */
    uint64_t enable_at, stop_at, snapshot_at; /* on CLOCK_MONOTONIC; 0 is never */
    uint64_t pushed_at;
    struct usage usage;
    uint64_t last_reading_ns; /* the CPU time that it took */
    uint64_t read_at;         /* when the next usage is due */
    unsigned hurried_batches; /* so many are to go at once, even empty */
    uint64_t lost_by_kernel;  /* as its LOST records have said */
    bool has_been_full;       /* a ring or the queue */
    uint64_t dropped;         /* by us, and not yet reported */
    uint64_t newest_time;
    _Alignas(uint64_t) uint8_t spare[RECORD_MAX_SIZE];
};

/* How many threads each stage of the recorder may use, when the load calls for them. */
static inline unsigned drain_jobs(const struct drain *drain) {
    enum { RINGS_PER_THREAD = 8, MOST_JOBS = 16 };
    return (unsigned)MIN(drain->setup->rings.all.count / RINGS_PER_THREAD + 1, MOST_JOBS);
}

int drain_start(struct drain *drain, perch_error *error);

/* Waits for the thread, which must have been asked to stop. */
void drain_free(struct drain *drain);
