/* An entry's tag is the frame's offset, and the home that it had. That says what the item is: its
 * bytes, a copy of them, their window, or a copy of its struct hollow. */
#include "perfdata/waiting.h"

#include <errno.h>

enum { TAG_OFFSET_SHIFT = 2, TAG_HOME_MASK = 3, COPY_OVERHEAD = 64 };

enum { MAX_RELOADED = 256 * MEBIBYTE }; /* past it, a window is read again for each record */

/* Takes over `copy`, which may be NULL for want of memory. */
static bool add_owned(struct waiting *waiting, void *copy, size_t size, uint64_t time,
                      uint64_t tag) {
    if (!copy || !order_add(&waiting->order, time, copy, tag)) {
        free(copy);
        return false;
    }
    waiting->copied_bytes += size + COPY_OVERHEAD;
    if (waiting->copied_bytes > MAX_COPIED_BYTES)
        order_release(&waiting->order, UINT64_MAX);
    return true;
}

static bool add_copy(struct waiting *waiting, const void *bytes, size_t size, uint64_t time,
                     uint64_t tag) {
    void *copy = malloc(size);
    return add_owned(waiting, copy ? memcpy(copy, bytes, size) : NULL, size, time, tag);
}

bool waiting_add(struct waiting *waiting, const struct stream *stream, const struct frame *frame,
                 uint64_t time, struct decoder *decoder, enum stack_need need) {
    uint64_t place = frame->offset << TAG_OFFSET_SHIFT, tag = place | frame->home;
    if (frame->home == FRAME_IN_MEMORY)
        return order_add(&waiting->order, time, frame->bytes, tag);
    if (frame->home == FRAME_IN_WINDOW) {
        bool is_added = order_add(&waiting->order, time, stream->window, tag);
        stream->window->users += is_added;
        return is_added;
    }
    if (frame->home == FRAME_HOLLOW)
        return add_copy(waiting, hollow_of(frame), hollow_size(hollow_of(frame)), time, tag);

    /* Only its header tells a hollow's size, and simpleperf's joined records outgrow that. */
    struct hollow measured;
    if (need == STACK_AS_STORED || frame->size > RECORD_MAX_SIZE ||
        !hollow_measure(&measured, decoder, frame, frame->size))
        return add_copy(waiting, frame->bytes, frame->size + frame->payload_size, time, tag);
    struct hollow *hollow =
        hollow_copy(&measured, frame, stream->stored.big_endian, need != STACK_NONE);
    return add_owned(waiting, hollow, hollow ? hollow_size(hollow) : 0, time, place | FRAME_HOLLOW);
}

static int lend_from_window(struct waiting *waiting, struct window *window, bool big_endian,
                            struct frame *frame) {
    if (window == waiting->lent_window)
        window->users--;
    else
        window_leave(waiting->lent_window, MAX_RELOADED);
    waiting->lent_window = window;
    int status = window->bytes ? 0 : window_load(window);
    if (status < 0)
        return status;
    /* Bytes that were read again may be others. */
    size_t at = frame->offset - window->offset, left = window->size - at;
    uint64_t size = frame_measure(frame, window->bytes + at, left, big_endian);
    return size >= RECORD_HEADER_SIZE && size <= left ? 0 : -ESTALE;
}

void waiting_show(const struct order_entry *entry, bool big_endian, struct frame *frame) {
    frame->home = entry->tag & TAG_HOME_MASK;
    const struct hollow *hollow = frame->home == FRAME_HOLLOW ? entry->item : NULL;
    frame_measure(frame, hollow ? hollow->bytes : entry->item, SIZE_MAX, big_endian);
}

int waiting_lend(struct waiting *waiting, const struct order_entry *entry, bool big_endian,
                 struct frame *frame) {
    frame->offset = entry->tag >> TAG_OFFSET_SHIFT;
    frame->home = entry->tag & TAG_HOME_MASK;
    if (frame->home == FRAME_IN_WINDOW)
        return lend_from_window(waiting, (struct window *)entry->item, big_endian, frame);
    waiting_show(entry, big_endian, frame);
    if (frame->home == FRAME_IN_MEMORY)
        return 0;
    free(waiting->lent_copy);
    waiting->lent_copy = (void *)entry->item;
    const struct hollow *hollow = hollow_of(frame);
    waiting->copied_bytes -=
        (hollow ? hollow_size(hollow) : frame->size + frame->payload_size) + COPY_OVERHEAD;
    return 0;
}

void *waiting_take_copy(struct waiting *waiting, const void *item) {
    void *copy = waiting->lent_copy;
    if (copy != item)
        return NULL;
    waiting->lent_copy = NULL;
    return copy;
}

void waiting_drop(struct waiting *waiting) {
    for (size_t i = waiting->order.next; i < waiting->order.entries.count; i++) {
        const struct order_entry *entry = &waiting->order.entries.items[i];
        enum frame_home home = entry->tag & TAG_HOME_MASK;
        if (home == FRAME_IN_WINDOW)
            window_leave((struct window *)entry->item, SIZE_MAX);
        else if (home != FRAME_IN_MEMORY)
            free((void *)entry->item);
    }
    order_free(&waiting->order);
}

void waiting_free(struct waiting *waiting) {
    waiting_drop(waiting);
    window_leave(waiting->lent_window, SIZE_MAX);
    free(waiting->lent_copy);
}
