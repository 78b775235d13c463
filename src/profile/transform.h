/* The one place where a profile's stacks are changed: merged, edited, hidden and focused.
 * simplify.h and own_code.h have the changes that views share. */
#pragma once

#include "profile/profile.h"
#include "samples/patterns.h"

/* The ids of a stack's frames, outermost first. */
typedef VEC(uint32_t) frame_list;

/* A zeroed one changes nothing. Stacks that become equal are added up. */
struct transform {
    void *context;
    /* May change a frame; its strings last until the merging ends. Returns MATCHES_* bits,
     * or FRAME_FAILED. It is called once for each frame. */
    unsigned (*edit_frame)(void *context, struct profile_frame *frame);
    /* May change a context, but not its event. Returns false to drop its rows. */
    bool (*edit_context)(void *context, struct context_key *key);
    /* If it has a name, every row counts for this event. In "samples", a row weighs their number.
     */
    struct profile_event as_event;
    bool needs_focus; /* a stack stays only if one of its frames has MATCHES_FOCUS */
    bool drops_weightless;
    /* May change a stack, once its frames are edited and hidden; an empty one is dropped. The ids
     * are those of `profile`, the result, to which it may add frames. Frames that no row uses can
     * stay behind there. Returns false when memory runs out. */
    bool (*edit_stack)(void *context, struct profile *profile, frame_list *stack);
};

enum { FRAME_FAILED = 1 << PATTERN_COUNT }; /* memory ran out */

/* All three return false when memory runs out. */

/* Adds what `other` has, matching by name. `transform` may be NULL. A stack of which every frame is
 * hidden is dropped. */
bool profile_merge(struct profile *profile, const struct profile *other,
                   const struct transform *transform);

/* The same in place. It also drops the frames and nodes that no row uses. */
bool profile_transform(struct profile *profile, const struct transform *transform);

/* Applies focus, ignore and hide. The samples of a recording have been through them already. */
bool profile_filter(struct profile *profile, const struct patterns *patterns);

/* An edit_context that leaves nothing but the event. */
bool without_threads(void *unused, struct context_key *key);

/* Halves every weight. */
void profile_fade(struct profile *profile);
