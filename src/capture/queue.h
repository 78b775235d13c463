/* Hands batches of records from the draining thread to the consumer. Neither side ever waits. */
#pragma once

#include <pthread.h>

#include "base/out.h"

/* What happened once all the records up to a batch's own were made. */
enum batch_flag {
    BATCH_DISABLED = 1,
    BATCH_SNAPSHOT = 2,
    BATCH_WANTS_ANSWER = 4, /* the control channel waits until the consumer has acted */
    BATCH_END = 8,
    BATCH_ENABLING = 16, /* sampling starts right after */
};

/* The kernel's totals for the first event. */
struct usage {
    uint64_t time; /* of the reading, on the clock of the records; 0 before the first */
    uint64_t count, running_ns;
};

/* What one or more passes over all the rings gave. */
struct batch {
    struct batch *next;
    struct out records;
    uint64_t time; /* when the last pass began, on the clock of the records */
    unsigned flags;
    struct usage usage; /* the latest reading; a new one was made just before the last pass */
};

struct queue {
    pthread_mutex_t lock;
    struct batch *first, *last, *spares;
    size_t spare_count;
    size_t spare_capacity;       /* the most of each; the draining side sets it before it starts */
    size_t bytes, flagged_count; /* of the batches that wait */
    int ready_fd;                /* readable after a push, until a pop finds nothing */
};

/* Returns a negative errno on failure. The caller frees the queue even then. */
int queue_init(struct queue *queue);
void queue_free(struct queue *queue);

/* An empty batch, or NULL when memory runs out. */
struct batch *queue_new_batch(struct queue *queue);
void queue_push(struct queue *queue, struct batch *batch);

/* Not 0 while any batch waits, even an empty one. */
size_t queue_bytes(struct queue *queue);

/* Whether a batch with flags is among those that wait. */
bool queue_has_flags(struct queue *queue);

/* NULL when there is none. */
struct batch *queue_pop(struct queue *queue);

/* Accepts NULL. */
void queue_recycle(struct queue *queue, struct batch *batch);
