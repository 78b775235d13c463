/* A sample whose stack copy has stayed in the file.
 *
 * Stack copies are nearly all of such a recording, and about half of their room is unused. So each
 * is read only when its sample is delivered, only as far as it is needed, and into one buffer,
 * which the unwinder then finds in the CPU's cache. Where the input may be mapped, it is not copied
 * at all.
 */
#pragma once

#include "perfdata/input.h"

struct hollow {
    struct input *input;
    uint32_t head_size, room, tail_size; /* together they are the record's size */
    uint8_t bytes[];                     /* the head, and right after it the tail */
};

static inline size_t hollow_size(const struct hollow *hollow) {
    return sizeof *hollow + hollow->head_size + hollow->tail_size;
}

/* NULL unless the frame is the head of one. */
static inline const struct hollow *hollow_of(const struct frame *frame) {
    return frame->home == FRAME_HOLLOW
               ? (const struct hollow *)(frame->bytes - offsetof(struct hollow, bytes))
               : NULL;
}

enum stack_need {
    STACK_AS_STORED, /* so that the record's bytes are all there */
    STACK_FILLED,    /* the rest of its room holds anything */
    STACK_NONE,      /* it comes as empty */
};

/* Puts the sample that a frame is the head of together, in `buffer` if need be, and points the
 * frame at it. Fails as input_read does, or with -ENOMEM. */
int hollow_fill(struct frame *frame, bool big_endian, enum stack_need need, struct out *buffer);
