#include "profile/transform.h"

#include "base/text.h"
#include "profile/build.h"

/* What an id of the other profile has become here. */
struct translated {
    uint32_t id;      /* NO_ID for a node of which all is hidden */
    unsigned matches; /* of a frame, or of all of a node's frames */
    bool is_needed;
};

struct merger {
    struct profile *profile;
    const struct profile *other;
    const struct transform *transform;
    struct arena arena;
    struct profile_frame *edited; /* by frame */
    struct translated *frames, *nodes;
    uint32_t *contexts, *rows; /* NO_ID for those that are left out */
    frame_list stack;
    VEC(uint32_t) last_path; /* the nodes of the stack that was edited last, outermost first */
};

static void merger_free(struct merger *merger) {
    arena_free(&merger->arena);
    vec_free(&merger->stack);
    vec_free(&merger->last_path);
}

static uint32_t merge_event(const struct merger *merger, uint32_t event) {
    const struct profile_event *as_event = &merger->transform->as_event;
    return profile_add_event(merger->profile,
                             as_event->name ? *as_event : merger->other->events.items[event]);
}

static bool keeps_context(const struct transform *transform, struct context_key *key) {
    return !transform->edit_context || transform->edit_context(transform->context, key);
}

/* Events go before contexts, so that they keep their order. */
static bool merge_events(struct merger *merger) {
    const struct profile *other = merger->other;
    bool *is_kept = arena_new(&merger->arena, bool, other->events.count + 1);
    if (!is_kept)
        return false;
    vec_each (context, &other->contexts) {
        struct context_key key = context->key;
        is_kept[context->key.event] |= keeps_context(merger->transform, &key);
    }
    for (uint32_t event = 0; event < other->events.count; event++)
        if (is_kept[event] && merge_event(merger, event) == NO_ID)
            return false;
    return true;
}

static bool merge_contexts(struct merger *merger) {
    const struct profile *other = merger->other;
    uint32_t first_origin = (uint32_t)merger->profile->origins.count;
    vec_each (origin, &other->origins)
        if (profile_add_origin(merger->profile, origin) == NO_ID)
            return false;
    for (size_t i = 0; i < other->contexts.count; i++) {
        struct context_key key = other->contexts.items[i].key;
        merger->contexts[i] = NO_ID;
        if (!keeps_context(merger->transform, &key))
            continue;
        key.event = merge_event(merger, key.event);
        key.origin += first_origin;
        if ((merger->contexts[i] = profile_add_context(merger->profile, key)) == NO_ID)
            return false;
    }
    return true;
}

static bool edit_frames(struct merger *merger) {
    const struct transform *transform = merger->transform;
    for (size_t i = 0; i < merger->other->frames.count; i++) {
        struct profile_frame *frame = &merger->edited[i];
        *frame = merger->other->frames.items[i];
        unsigned matches =
            transform->edit_frame ? transform->edit_frame(transform->context, frame) : 0;
        merger->frames[i] = (struct translated){NO_ID, matches};
        if (matches & FRAME_FAILED)
            return false;
    }
    for (size_t i = 0; i < merger->other->nodes.count; i++) {
        struct node_key key = merger->other->nodes.items[i].key;
        merger->nodes[i].matches = merger->frames[key.frame].matches |
                                   (key.parent == NO_ID ? 0 : merger->nodes[key.parent].matches);
    }
    return true;
}

static bool keeps_row(const struct merger *merger, const struct profile_row *row) {
    unsigned matches = merger->nodes[row->key.node].matches;
    return merger->contexts[row->key.context] != NO_ID && !(matches & MATCHES_IGNORE) &&
           (matches & MATCHES_FOCUS || !merger->transform->needs_focus) &&
           (row->weight || !merger->transform->drops_weightless);
}

static uint32_t merge_frame(struct merger *merger, uint32_t frame) {
    uint32_t *id = &merger->frames[frame].id;
    if (*id == NO_ID)
        *id = profile_add_frame(merger->profile, merger->edited[frame]);
    return *id;
}

static bool merge_nodes(struct merger *merger) {
    const struct profile *other = merger->other;
    struct translated *nodes = merger->nodes;
    vec_each (row, &other->rows)
        for (uint32_t node = keeps_row(merger, row) ? row->key.node : NO_ID;
             node != NO_ID && !nodes[node].is_needed; node = other->nodes.items[node].key.parent)
            nodes[node].is_needed = true;
    for (size_t i = 0; i < other->nodes.count; i++) {
        struct node_key key = other->nodes.items[i].key;
        struct translated *frame = &merger->frames[key.frame];
        nodes[i].id = key.parent == NO_ID ? NO_ID : nodes[key.parent].id;
        if (!nodes[i].is_needed || frame->matches & MATCHES_HIDE)
            continue;
        nodes[i].id =
            profile_add_node(merger->profile, nodes[i].id, merge_frame(merger, key.frame));
        if (nodes[i].id == NO_ID)
            return false;
    }
    return true;
}

static bool list_frames(struct merger *merger, uint32_t node) {
    const struct profile_node *nodes = merger->other->nodes.items;
    frame_list *stack = &merger->stack;
    for (stack->count = 0; node != NO_ID; node = nodes[node].key.parent) {
        if (merger->frames[nodes[node].key.frame].matches & MATCHES_HIDE)
            continue;
        uint32_t frame = merge_frame(merger, nodes[node].key.frame);
        if (frame == NO_ID || !vec_push(stack, frame))
            return false;
    }
    for (size_t low = 0, high = stack->count; low + 1 < high; low++, high--) {
        uint32_t frame = stack->items[low];
        stack->items[low] = stack->items[high - 1];
        stack->items[high - 1] = frame;
    }
    return true;
}

/* Neighbouring rows share most of their callers, which so need no hashing. */
static bool add_edited_stack(struct merger *merger, uint32_t *node) {
    const frame_list *stack = &merger->stack;
    __typeof__(merger->last_path) *path = &merger->last_path;
    size_t depth = 0;
    while (depth < MIN(stack->count, path->count) &&
           merger->profile->nodes.items[path->items[depth]].key.frame == stack->items[depth])
        depth++;
    *node = depth ? path->items[depth - 1] : NO_ID;
    for (path->count = depth; depth < stack->count; depth++)
        if ((*node = profile_add_node(merger->profile, *node, stack->items[depth])) == NO_ID ||
            !vec_push(path, *node))
            return false;
    return true;
}

static bool merge_edited_stacks(struct merger *merger) {
    const struct transform *transform = merger->transform;
    vec_each (row, &merger->other->rows) {
        struct translated *node = &merger->nodes[row->key.node];
        if (node->is_needed || !keeps_row(merger, row))
            continue;
        node->is_needed = true;
        if (!list_frames(merger, row->key.node) ||
            (merger->stack.count &&
             !transform->edit_stack(transform->context, merger->profile, &merger->stack)) ||
            !add_edited_stack(merger, &node->id))
            return false;
    }
    return true;
}

static bool merge_rows(struct merger *merger) {
    const struct profile *other = merger->other;
    const struct profile_event *as_event = &merger->transform->as_event;
    bool by_samples = as_event->name && text_equal(as_event->unit, "samples");
    for (size_t i = 0; i < other->rows.count; i++) {
        const struct profile_row *row = &other->rows.items[i];
        struct row_key key = {merger->nodes[row->key.node].id, merger->contexts[row->key.context]};
        merger->rows[i] = NO_ID;
        if (!keeps_row(merger, row) || key.node == NO_ID)
            continue;
        merger->rows[i] = profile_add_samples(merger->profile, key, row->samples,
                                              by_samples ? row->samples : row->weight);
        if (merger->rows[i] == NO_ID)
            return false;
    }
    vec_each (tick, &other->timeline) {
        struct profile_tick copy = {tick->time, tick->weight, merger->rows[tick->row]};
        if (copy.row != NO_ID && !vec_push(&merger->profile->timeline, copy))
            return false;
    }
    return true;
}

bool profile_merge(struct profile *profile, const struct profile *other,
                   const struct transform *transform) {
    static const struct transform none;
    CLEANUP(merger_free) struct merger merger = {profile, other, transform ? transform : &none};
    struct arena *arena = &merger.arena;
    merger.edited = arena_new(arena, struct profile_frame, other->frames.count + 1);
    merger.frames = arena_new(arena, struct translated, other->frames.count + 1);
    merger.nodes = arena_new(arena, struct translated, other->nodes.count + 1);
    merger.contexts = arena_new(arena, uint32_t, other->contexts.count + 1);
    merger.rows = arena_new(arena, uint32_t, other->rows.count + 1);
    profile->has_overflowed |= other->has_overflowed;
    return merger.edited && merger.frames && merger.nodes && merger.contexts && merger.rows &&
           merge_events(&merger) && merge_contexts(&merger) && edit_frames(&merger) &&
           (merger.transform->edit_stack ? merge_edited_stacks : merge_nodes)(&merger) &&
           merge_rows(&merger) && quality_merge(&profile->quality, &other->quality);
}

bool profile_transform(struct profile *profile, const struct transform *transform) {
    AUTO_PROFILE struct profile before = *profile;
    *profile = (struct profile){0};
    return profile_merge(profile, &before, transform);
}

static unsigned match_frame(void *patterns, struct profile_frame *frame) {
    return patterns_match(patterns, frame->key.label, frame->key.file, frame->key.binary);
}

bool profile_filter(struct profile *profile, const struct patterns *patterns) {
    struct transform transform = {(void *)patterns, match_frame,
                                  .needs_focus = patterns->given & MATCHES_FOCUS};
    return !patterns->given || profile_transform(profile, &transform);
}

bool without_threads(void *unused, struct context_key *key) {
    (void)unused;
    *key = (struct context_key){.pid = -1, .tid = -1, .cpu = -1, .event = key->event};
    return true;
}

void profile_fade(struct profile *profile) {
    vec_each (row, &profile->rows) {
        uint64_t loss = row->weight - row->weight / 2;
        row->weight -= loss;
        profile->events.items[profile_context_of(profile, row)->event].weight -= loss;
    }
}
