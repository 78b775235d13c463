#include "capture/queue.h"

#include <errno.h>
#include <sys/eventfd.h>

/* Reuse saves the page faults of fresh memory, but a burst must not stay for good. */
enum { MAX_SPARES = 4 };

int queue_init(struct queue *queue) {
    *queue = (struct queue){PTHREAD_MUTEX_INITIALIZER};
    queue->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return queue->ready_fd < 0 ? -errno : 0;
}

static void free_batches(struct batch *batch) {
    for (struct batch *next; batch; batch = next) {
        next = batch->next;
        out_free(&batch->records);
        free(batch);
    }
}

void queue_free(struct queue *queue) {
    free_batches(queue->first);
    free_batches(queue->spares);
    close_descriptor(&queue->ready_fd);
}

static size_t weight_of(const struct batch *batch) {
    return sizeof *batch + batch->records.size;
}

struct batch *queue_new_batch(struct queue *queue) {
    pthread_mutex_lock(&queue->lock);
    struct batch *batch = queue->spares;
    if (batch) {
        queue->spares = batch->next;
        queue->spare_count--;
    }
    pthread_mutex_unlock(&queue->lock);

    struct out records = batch ? batch->records : out_to_memory();
    records.size = 0;
    if (!batch)
        batch = malloc(sizeof *batch);
    if (batch)
        *batch = (struct batch){.records = records};
    return batch;
}

void queue_push(struct queue *queue, struct batch *batch) {
    pthread_mutex_lock(&queue->lock);
    *(queue->first ? &queue->last->next : &queue->first) = batch;
    queue->last = batch;
    queue->bytes += weight_of(batch);
    queue->flagged_count += batch->flags != 0;
    pthread_mutex_unlock(&queue->lock);
    eventfd_write(queue->ready_fd, 1);
}

size_t queue_bytes(struct queue *queue) {
    pthread_mutex_lock(&queue->lock);
    size_t bytes = queue->bytes;
    pthread_mutex_unlock(&queue->lock);
    return bytes;
}

bool queue_has_flags(struct queue *queue) {
    pthread_mutex_lock(&queue->lock);
    bool any = queue->flagged_count > 0;
    pthread_mutex_unlock(&queue->lock);
    return any;
}

struct batch *queue_pop(struct queue *queue) {
    pthread_mutex_lock(&queue->lock);
    struct batch *batch = queue->first;
    if (batch) {
        queue->first = batch->next;
        queue->bytes -= weight_of(batch);
        queue->flagged_count -= batch->flags != 0;
        batch->next = NULL;
    } else {
        eventfd_read(queue->ready_fd, &(eventfd_t){0});
    }
    pthread_mutex_unlock(&queue->lock);
    return batch;
}

void queue_recycle(struct queue *queue, struct batch *batch) {
    if (!batch)
        return;
    pthread_mutex_lock(&queue->lock);
    bool is_kept =
        queue->spare_count < MAX_SPARES && batch->records.capacity <= queue->spare_capacity;
    if (is_kept) {
        batch->next = queue->spares;
        queue->spares = batch;
        queue->spare_count++;
    }
    pthread_mutex_unlock(&queue->lock);
    if (!is_kept)
        free_batches(batch);
}
