/* The reading side of one ring buffer and its AUX buffer. There are no system calls here. */
#pragma once

#include <perch/sampler.h>

#include "base/out.h"
#include "records/abi.h"

struct ring {
    struct perf_event_mmap_page *page;
    const uint8_t *data, *aux;
    size_t size, aux_size; /* powers of two */
    uint64_t head, tail;   /* the kernel's position as last seen, and ours */
    uint64_t aux_tail;
    int32_t cpu, tid;
    int fd;               /* of the event that owns it */
    size_t watched_place; /* the one whose descriptor is polled for this ring */
};

/* Gives back to the kernel the room of all that was taken, and looks for new records. Returns
 * whether there are any. */
bool ring_refresh(struct ring *ring);

/* Gives back the room only. */
void ring_release(struct ring *ring);

/* The next record that the last refresh saw, or NULL. It lasts until its room is given back. One
 * that wraps around is copied to `spare`, which has RECORD_MAX_SIZE bytes. */
const uint8_t *ring_take(struct ring *ring, uint8_t *spare, size_t *size);

/* The same, but only the first `most` bytes of such a record are copied, which include its header.
 * The second copies more of the one that was taken last. */
const uint8_t *ring_take_start(struct ring *ring, uint8_t *spare, size_t most, size_t *size);
void ring_copy_part(const struct ring *ring, uint8_t *spare, size_t from, size_t to);

/* For a paused ring that is written backward: appends the whole records that are new since the last
 * call, oldest first. */
void ring_copy_newest(struct ring *ring, struct out *records);

/* Gives back the last chunk's room, and fills in the next, or returns false. */
bool ring_take_aux(struct ring *ring, size_t limit, perch_aux_chunk *chunk);

/* A second reader of a ring, who begins at its newest record and gives no room back. */
struct ring ring_view(const struct ring *ring);

/* As ring_take, for such a view. It leaps over what the kernel is about to overwrite. */
const uint8_t *ring_peek(struct ring *view, uint8_t *spare, size_t *size);
