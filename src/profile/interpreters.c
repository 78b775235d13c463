#include "profile/interpreters.h"

#include "base/text.h"
#include "profile/build.h"
#include "profile/transform.h"

static const struct frame_key *frame_at(const struct profile *profile, const frame_list *stack,
                                        size_t i) {
    return &profile->frames.items[stack->items[i]].key;
}

struct runtime_part {
    const char *binary; /* the one that calls managed code, or NULL */
    size_t end;         /* of the managed frames, or 0 */
    bool is_python;
};

static struct runtime_part find_runtime(const struct profile *profile, const frame_list *stack) {
    struct runtime_part part = {0};
    for (size_t i = 0; i < stack->count; i++) {
        const struct frame_key *frame = frame_at(profile, stack, i);
        if (!(frame->flags & FRAME_MANAGED))
            continue;
        part.end = i + 1;
        part.is_python = text_equal(frame->binary, managed_path(LANGUAGE_PYTHON));
        if (!part.binary && i && !(frame_at(profile, stack, i - 1)->flags & FRAME_MANAGED))
            part.binary = frame_at(profile, stack, i - 1)->binary;
    }
    return part;
}

/* CPython does all its work in its own functions. What compiled code asks of the other runtimes is
 * worth seeing, as when it collects garbage, loads a class or compresses. */
static bool is_interpreter(const struct frame_key *frame, size_t i, struct runtime_part part) {
    if (frame->flags & FRAME_MANAGED)
        return !is_managed_function(frame) && !text_equal(frame->label, MANAGED_UNREAD);
    return part.binary && frame->binary == part.binary &&
           (i < part.end || part.is_python || text_starts_with(frame->label, "Builtins_"));
}

static bool drop_interpreter(void *unused, struct profile *profile, frame_list *stack) {
    (void)unused;
    struct runtime_part part = find_runtime(profile, stack);
    size_t kept = 0;
    for (size_t i = 0; i < stack->count; i++)
        if (!is_interpreter(frame_at(profile, stack, i), i, part) ||
            (!kept && i + 1 == stack->count))
            stack->items[kept++] = stack->items[i];
    stack->count = kept;
    return true;
}

/* The map has the marked copy of each frame, plus one. */
static bool mark_interpreter(void *copies, struct profile *profile, frame_list *stack) {
    struct runtime_part part = find_runtime(profile, stack);
    bool has_other = false;
    for (size_t i = 0; i < stack->count; i++) {
        if (!is_interpreter(frame_at(profile, stack, i), i, part) ||
            (!has_other && i + 1 == stack->count)) {
            has_other = true;
            continue;
        }
        uint32_t copy = (uint32_t)map_get(copies, stack->items[i]) - 1;
        if (copy == NO_ID) {
            struct profile_frame frame = profile->frames.items[stack->items[i]];
            frame.key.flags |= FRAME_INTERPRETER;
            copy = profile_add_frame(profile, frame);
            if (copy == NO_ID || !map_put(copies, stack->items[i], copy + UINT64_C(1)))
                return false;
        }
        stack->items[i] = copy;
    }
    return true;
}

static bool transform_if_managed(struct profile *profile, const struct transform *transform) {
    vec_each (frame, &profile->frames)
        if (frame->key.flags & FRAME_MANAGED)
            return profile_transform(profile, transform) && profile_transform(profile, NULL);
    return true;
}

bool profile_hide_interpreters(struct profile *profile) {
    return transform_if_managed(profile, &(struct transform){.edit_stack = drop_interpreter});
}

bool profile_mark_interpreters(struct profile *profile) {
    CLEANUP(map_free) struct map copies = {0};
    return transform_if_managed(profile,
                                &(struct transform){&copies, .edit_stack = mark_interpreter});
}
