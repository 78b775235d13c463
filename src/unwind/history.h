/* What one thread's earlier stacks say about the callers that a cut stack lacks. */
#pragma once

#include "base/table.h"
#include "unwind/unwind.h"

/* A frame that has been seen, and what has always called it. */
struct seen_frame {
    struct seen_frame_key {
        uint64_t ip, sp;
    } key;
    uint32_t caller; /* an id, with CALLER_ONE */
    enum { CALLER_UNSEEN, CALLER_NONE, CALLER_ONE, CALLER_VARIES } callers : 8;
    bool is_exact;
};

struct latest_frame {
    struct seen_frame_key key;
    uint32_t id;
};

/* A zeroed history is empty. */
struct history {
    uint64_t serial; /* its owner's */
    TABLE(struct seen_frame) frames;
    VEC(struct latest_frame) latest; /* the last stack's callers, outermost first */
};

/* Both leave the history empty. The first keeps room for up to `room` frames. */
void history_clear(struct history *history, size_t room);
void history_free(struct history *history);

/* Keeps all frames but the leaf. There are at least two, each with its stack pointer. Returns false
 * when memory runs out. */
bool history_add(struct history *history, const struct unwind_frame *frames, size_t count,
                 bool is_complete);

/* Completes the stack that was added last, if its outermost frame has always had the same callers.
 * `frames` has room for UNWIND_MAX_FRAMES. Those that it holds beyond the added ones must agree. */
bool history_join(const struct history *history, struct unwind_frame *frames, size_t *count);
