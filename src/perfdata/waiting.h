/* The frames that were read and wait for their turn. Each stays where it lies if that lasts, and is
 * copied otherwise. A zeroed queue is empty. */
#pragma once

#include "perfdata/stream.h"
#include "records/order.h"

enum { MAX_COPIED_BYTES = 256 * MEBIBYTE }; /* past it, frames are released early */

enum stack_need {
    STACK_AS_STORED,  /* so that the record's bytes are all there */
    STACK_FILLED,     /* only the sample's members tell of it */
    STACK_ON_REQUEST, /* likewise, and it may come as empty until reader_give_stack */
    STACK_NONE,       /* it may come as empty */
};

struct waiting {
    struct order order; /* its owner releases the entries */
    uint64_t copied_bytes;
    void *lent_copy; /* these two may hold the frame that was lent last */
    struct window *lent_window;
};

void waiting_free(struct waiting *waiting);

/* `frame` is the last of `stream`. Returns false when memory runs out. */
bool waiting_add(struct waiting *waiting, const struct stream *stream, const struct frame *frame,
                 uint64_t time, struct decoder *decoder, enum stack_need need);

/* Lends the frame of an entry that was just taken from the order, until the next call. Fails as
 * input_read does. */
int waiting_lend(struct waiting *waiting, const struct order_entry *entry, bool big_endian,
                 struct frame *frame);

/* Shows the frame of any entry that does not lie in a window, as those from a pipe do not. */
void waiting_show(const struct order_entry *entry, bool big_endian, struct frame *frame);

/* Gives the caller the memory of the frame that was lent, if that begins at `item`; or NULL. */
void *waiting_take_copy(struct waiting *waiting, const void *item);

/* Drops all that have not been taken. */
void waiting_drop(struct waiting *waiting);
