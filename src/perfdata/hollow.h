/* A sample whose stack copy is kept apart from the rest of it.
 *
 * Stack copies are nearly all of such a recording, and about half of their room is unused. So one
 * that lies in a file stays there until it is unwound, and is then read only as far as it is
 * filled, or not copied at all where the file may be mapped. Of one that was unpacked or came down
 * a pipe, only the filled part is kept.
 */
#pragma once

#include "perfdata/input.h"
#include "records/codec.h"

struct hollow {
    struct input *input; /* which has the copy; or NULL, and the copy follows `bytes` */
    uint64_t offset;     /* of the record in the input */
    uint32_t head_size;  /* the copy began so far into the record */
    uint32_t room, filled;
    uint32_t size;   /* of `bytes` */
    uint8_t bytes[]; /* the record, as if it had no room for a copy */
};

/* Measures the sample that `frame` is, of which `at_hand` bytes can be read. Returns false unless
 * it has a copy that is worth keeping apart. `filled` is left 0. */
bool hollow_measure(struct hollow *hollow, struct decoder *decoder, const struct frame *frame,
                    size_t at_hand);

/* The bytes of the record that follow the room. */
static inline size_t hollow_tail_size(const struct hollow *hollow) {
    return hollow->size - hollow->head_size + sizeof(uint64_t);
}

/* Fill in a measured one that has room for its bytes. */
void hollow_set_head(struct hollow *hollow, const uint8_t *head);
void hollow_set_tail(struct hollow *hollow, struct cursor *tail);

/* For a frame that is all at hand, and was measured. NULL when memory runs out. */
struct hollow *hollow_copy(struct hollow *measured, const struct frame *frame, bool big_endian,
                           bool with_stack);

static inline size_t hollow_size(const struct hollow *hollow) {
    return sizeof *hollow + hollow->size + (hollow->input ? 0 : hollow->filled);
}

/* NULL unless the frame is one. */
static inline const struct hollow *hollow_of(const struct frame *frame) {
    return frame->home == FRAME_HOLLOW
               ? (const struct hollow *)(frame->bytes - offsetof(struct hollow, bytes))
               : NULL;
}

/* Gives the sample that was decoded from a hollow its copy, in `buffer` if need be. It works on any
 * thread. Fails as input_read does, or with -ENOMEM. */
int hollow_give_stack(const struct hollow *hollow, struct out *buffer, perch_record_sample *sample);

/* Starts to fetch what that and the first steps of unwinding will look at. */
void hollow_prefetch(const struct hollow *hollow);

/* Points a frame at the record as its file has it, in `buffer`. It fails likewise. */
int hollow_read_whole(struct frame *frame, struct out *buffer);
