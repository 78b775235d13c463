#include "unwind/history.h"

void history_free(struct history *history) {
    table_free(&history->frames);
    vec_free(&history->latest);
}

void history_clear(struct history *history, size_t room) {
    if (history->frames.capacity > room)
        table_free(&history->frames);
    table_clear(&history->frames);
    history->latest.count = 0;
}

/* Successive stacks mostly have the same outer frames, which need no second look. */
static size_t count_shared(const struct history *history, const struct unwind_frame *frames,
                           size_t count) {
    size_t shared = 0;
    for (; shared < count && shared < history->latest.count; shared++) {
        const struct latest_frame *seen = &history->latest.items[shared];
        const struct unwind_frame *frame = &frames[count - 1 - shared];
        if (seen->key.ip != frame->ip || seen->key.sp != frame->sp)
            break;
    }
    return shared;
}

static void note_caller(struct seen_frame *frame, uint32_t caller) {
    if (frame->callers == CALLER_UNSEEN) {
        frame->callers = CALLER_ONE;
        frame->caller = caller;
    } else if (frame->callers != CALLER_ONE || frame->caller != caller) {
        frame->callers = CALLER_VARIES;
    }
}

bool history_add(struct history *history, const struct unwind_frame *frames, size_t count,
                 bool is_complete) {
    frames++;
    count--;
    if (!vec_reserve(&history->latest, count))
        return false;
    struct latest_frame *latest = history->latest.items;
    size_t shared = history->latest.count = count_shared(history, frames, count);
    for (size_t depth = shared; depth < count; depth++) {
        const struct unwind_frame *frame = &frames[count - 1 - depth];
        latest[depth].key = (struct seen_frame_key){frame->ip, frame->sp};
        table_prefetch(&history->frames, &latest[depth].key);
    }
    for (size_t depth = shared; depth < count; depth++)
        table_prefetch_item(&history->frames, &latest[depth].key);
    for (size_t depth = shared; depth < count; depth++) {
        uint32_t id = latest[depth].id = table_intern(&history->frames, &latest[depth].key);
        if (id == NO_ID)
            return false;
        history->latest.count++;
        history->frames.items[id].is_exact = frames[count - 1 - depth].is_exact;
        if (depth > 0)
            note_caller(&history->frames.items[id], latest[depth - 1].id);
    }
    if (is_complete)
        history->frames.items[latest[0].id].callers = CALLER_NONE;
    return true;
}

bool history_join(const struct history *history, struct unwind_frame *frames, size_t *count) {
    const struct seen_frame *seen = &history->frames.items[history->latest.items[0].id];
    size_t joined = 1 + history->latest.count;
    for (; seen->callers == CALLER_ONE && joined < UNWIND_MAX_FRAMES; joined++) {
        seen = &history->frames.items[seen->caller];
        if (joined < *count && frames[joined].ip != seen->key.ip)
            return false;
        frames[joined] =
            (struct unwind_frame){seen->key.ip, seen->key.sp, .is_exact = seen->is_exact};
    }
    if (seen->callers != CALLER_NONE || joined < *count)
        return false;
    *count = joined;
    return true;
}
