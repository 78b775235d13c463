/* Adding one profile to another. */
#include "profile/build.h"

/* For each id of the other profile, the id here, or NO_ID for what is left out. */
struct translation {
    uint32_t *frames, *nodes, *contexts, *rows;
};

static uint32_t *no_ids(struct arena *arena, size_t count) {
    uint32_t *ids = arena_new(arena, uint32_t, count + 1);
    return ids ? memset(ids, 0xff, count * sizeof *ids) : NULL;
}

static bool merge_contexts(struct profile *profile, const struct profile *other,
                           uint32_t only_event, uint32_t *contexts) {
    uint32_t first_origin = (uint32_t)profile->origins.count;
    vec_each (origin, &other->origins)
        if (profile_add_origin(profile, origin) == NO_ID)
            return false;
    /* Events go first, so that they keep their order. */
    for (uint32_t i = 0; only_event == NO_ID && i < other->events.count; i++)
        if (profile_add_event(profile, other->events.items[i]) == NO_ID)
            return false;
    for (size_t i = 0; i < other->contexts.count; i++) {
        struct context_key key = other->contexts.items[i].key;
        if (only_event != NO_ID && key.event != only_event)
            continue;
        key.event = profile_add_event(profile, other->events.items[key.event]);
        key.origin += first_origin;
        if ((contexts[i] = profile_add_context(profile, key)) == NO_ID)
            return false;
    }
    return true;
}

static bool merge_nodes(struct profile *profile, const struct profile *other,
                        const struct translation *to) {
    enum { NEEDED = 0 };
    vec_each (row, &other->rows) {
        uint32_t node = to->contexts[row->key.context] == NO_ID ? NO_ID : row->key.node;
        for (; node != NO_ID && to->nodes[node] != NEEDED;
             node = other->nodes.items[node].key.parent)
            to->nodes[node] = NEEDED;
    }
    for (size_t i = 0; i < other->nodes.count; i++) {
        struct node_key key = other->nodes.items[i].key;
        if (to->nodes[i] != NEEDED)
            continue;
        if (to->frames[key.frame] == NO_ID)
            to->frames[key.frame] = profile_add_frame(profile, other->frames.items[key.frame]);
        uint32_t parent = key.parent == NO_ID ? NO_ID : to->nodes[key.parent];
        if ((to->nodes[i] = profile_add_node(profile, parent, to->frames[key.frame])) == NO_ID)
            return false;
    }
    return true;
}

static bool merge_rows(struct profile *profile, const struct profile *other,
                       const struct translation *to) {
    for (size_t i = 0; i < other->rows.count; i++) {
        const struct profile_row *row = &other->rows.items[i];
        struct row_key key = {to->nodes[row->key.node], to->contexts[row->key.context]};
        if (key.context != NO_ID &&
            (to->rows[i] = profile_add_samples(profile, key, row->samples, row->weight)) == NO_ID)
            return false;
    }
    vec_each (tick, &other->timeline) {
        struct profile_tick copy = {tick->time, tick->weight, to->rows[tick->row]};
        if (copy.row != NO_ID && !vec_push(&profile->timeline, copy))
            return false;
    }
    return true;
}

bool profile_merge(struct profile *profile, const struct profile *other, uint32_t only_event) {
    CLEANUP(arena_free) struct arena arena = {0};
    struct translation to = {
        no_ids(&arena, other->frames.count),
        no_ids(&arena, other->nodes.count),
        no_ids(&arena, other->contexts.count),
        no_ids(&arena, other->rows.count),
    };
    profile->has_overflowed |= other->has_overflowed;
    return to.frames && to.nodes && to.contexts && to.rows &&
           merge_contexts(profile, other, only_event, to.contexts) &&
           merge_nodes(profile, other, &to) && merge_rows(profile, other, &to) &&
           quality_merge(&profile->quality, &other->quality);
}
