#include "kernel/ring.h"

/* Acquiring keeps our reads of the data behind the kernel's writes. */
static uint64_t load_head(const __u64 *head) {
    return __atomic_load_n(head, __ATOMIC_ACQUIRE);
}

/* Releasing keeps our reads ahead of the kernel's reuse of the room. */
static void store_tail(__u64 *tail, uint64_t position) {
    __atomic_store_n(tail, position, __ATOMIC_RELEASE);
}

void ring_release(struct ring *ring) {
    store_tail(&ring->page->data_tail, ring->tail);
}

bool ring_refresh(struct ring *ring) {
    ring_release(ring);
    ring->head = load_head(&ring->page->data_head);
    return ring->head != ring->tail;
}

/* Records are aligned, so a header never wraps. */
static size_t size_at(const struct ring *ring, uint64_t position) {
    struct perf_event_header header;
    memcpy(&header, ring->data + (position & (ring->size - 1)), sizeof header);
    return header.size;
}

static void copy_out(const struct ring *ring, uint64_t position, size_t size, uint8_t *copy) {
    size_t start = position & (ring->size - 1), before_wrap = MIN(size, ring->size - start);
    memcpy(copy, ring->data + start, before_wrap);
    memcpy(copy + before_wrap, ring->data, size - before_wrap);
}

const uint8_t *ring_take_start(struct ring *ring, uint8_t *spare, size_t most, size_t *size) {
    if (ring->tail == ring->head)
        return NULL;
    uint64_t position = ring->tail;
    *size = size_at(ring, position);
    if (*size < RECORD_HEADER_SIZE || *size > ring->head - position) {
        ring->tail = ring->head; /* nothing after a broken header can be found */
        return NULL;
    }
    ring->tail += *size;
    size_t start = position & (ring->size - 1);
    if (start + *size <= ring->size)
        return ring->data + start;
    copy_out(ring, position, MIN(*size, most), spare);
    return spare;
}

void ring_copy_part(const struct ring *ring, uint8_t *spare, size_t from, size_t to) {
    struct perf_event_header header;
    memcpy(&header, spare, sizeof header);
    if (from < to)
        copy_out(ring, ring->tail - header.size + from, to - from, spare + from);
}

const uint8_t *ring_take(struct ring *ring, uint8_t *spare, size_t *size) {
    return ring_take_start(ring, spare, SIZE_MAX, size);
}

struct ring ring_view(const struct ring *ring) {
    uint64_t head = load_head(&ring->page->data_head);
    return (struct ring){ring->page,   ring->data,   .size = ring->size,
                         .head = head, .tail = head, .cpu = ring->cpu};
}

const uint8_t *ring_peek(struct ring *view, uint8_t *spare, size_t *size) {
    view->head = load_head(&view->page->data_head);
    if (view->head - view->tail > view->size / 2)
        view->tail = view->head;
    return ring_take(view, spare, size);
}

void ring_copy_newest(struct ring *ring, struct out *records) {
    /* The head counts down from zero, and the newest record starts there. */
    uint64_t newest = load_head(&ring->page->data_head);
    size_t unseen = MIN(ring->head - newest, ring->size), total = 0;
    ring->head = newest;
    for (size_t size; (size = size_at(ring, newest + total)) && size <= unseen - total;)
        total += size;
    uint8_t *room = (uint8_t *)out_room(records, total);
    if (!room)
        return;
    for (size_t done = 0, size; done < total; done += size) {
        size = size_at(ring, newest + done);
        if (!size || size > total - done)
            return; /* a write that began before the pause has overtaken us */
        copy_out(ring, newest + done, size, room + total - done - size);
    }
    records->size += total;
}

bool ring_take_aux(struct ring *ring, size_t limit, perch_aux_chunk *chunk) {
    if (!ring->aux)
        return false;
    store_tail(&ring->page->aux_tail, ring->aux_tail);
    uint64_t waiting = load_head(&ring->page->aux_head) - ring->aux_tail;
    size_t start = ring->aux_tail & (ring->aux_size - 1);
    size_t size = MIN(MIN(waiting, limit), ring->aux_size - start);
    *chunk = (perch_aux_chunk){ring->aux + start, size, ring->aux_tail, ring->cpu, ring->tid};
    ring->aux_tail += size;
    return size > 0;
}
