#include "profile/build.h"

/* Swaps a string for the profile's own copy. NULL stays NULL. */
static bool adopt(struct profile *profile, const char **text) {
    return !*text || (*text = pool_text(&profile->strings, *text));
}

/* The same for a frame's code, which it numbers. */
static bool adopt_code(struct profile *profile, struct profile_frame *frame) {
    frame->key.code = 0;
    if (!frame->code)
        return true;
    uint64_t hash = code_origin_hash(frame->code), *number = &frame->key.code;
    /* Different origins with one hash take consecutive places. */
    while ((*number = map_get(&profile->codes_by_hash, hash)) &&
           !code_origin_equal(profile->codes.items[*number - 1], frame->code))
        hash++;
    if (!*number) {
        struct code_origin *copy = arena_copy(&profile->strings.arena, frame->code, sizeof *copy);
        if (!copy || !adopt(profile, &copy->binary.path) || !adopt(profile, &copy->binary.anchor) ||
            !adopt(profile, &copy->jitdump) || !vec_push(&profile->codes, copy) ||
            !map_put(&profile->codes_by_hash, hash, *number = profile->codes.count))
            return false;
    }
    frame->code = profile->codes.items[*number - 1];
    return true;
}

uint32_t profile_add_frame(struct profile *profile, struct profile_frame frame) {
    struct frame_key *key = &frame.key;
    if (!adopt(profile, &key->label) || !adopt(profile, &key->binary) ||
        !adopt(profile, &key->binary_name) || !adopt(profile, &key->file) ||
        !adopt(profile, &key->mangled) || !adopt(profile, &key->holder) ||
        !adopt(profile, &frame.build_id) || !adopt_code(profile, &frame))
        return NO_ID;
    uint32_t id = table_intern(&profile->frames, key);
    if (id != NO_ID && !profile->frames.items[id].build_id)
        profile->frames.items[id] = frame;
    return id;
}

uint32_t profile_add_node(struct profile *profile, uint32_t parent, uint32_t frame) {
    struct node_key key = {parent, frame};
    return frame == NO_ID ? NO_ID : table_intern_child(&profile->nodes, &key);
}

uint32_t profile_add_event(struct profile *profile, struct profile_event event) {
    if (!adopt(profile, &event.name) || !adopt(profile, &event.unit) ||
        !adopt(profile, &event.leader))
        return NO_ID;
    for (uint32_t i = 0; i < profile->events.count; i++)
        if (profile->events.items[i].name == event.name)
            return i;
    event.samples = event.weight = 0;
    return vec_push(&profile->events, event) ? (uint32_t)profile->events.count - 1 : NO_ID;
}

uint32_t profile_add_origin(struct profile *profile, const struct profile_origin *origin) {
    if (!vec_push(&profile->origins, *origin))
        return NO_ID;
    struct profile_origin *copy = vec_last(&profile->origins);
    memset(&copy->labels, 0, sizeof copy->labels);
    bool ok = adopt(profile, &copy->path) && adopt(profile, &copy->hostname) &&
              adopt(profile, &copy->command_line) &&
              vec_append(&copy->labels, origin->labels.items, origin->labels.count);
    vec_each (label, &copy->labels)
        ok = ok && adopt(profile, &label->key) && adopt(profile, &label->value);
    return ok ? (uint32_t)profile->origins.count - 1 : NO_ID;
}

uint32_t profile_add_context(struct profile *profile, struct context_key key) {
    bool ok = key.event != NO_ID && key.origin != NO_ID && adopt(profile, &key.comm) &&
              adopt(profile, &key.cgroup) && adopt(profile, &key.tag) &&
              adopt(profile, &key.lock) && adopt(profile, &key.waker);
    return ok ? table_intern(&profile->contexts, &key) : NO_ID;
}

uint32_t profile_add_samples(struct profile *profile, struct row_key key, uint64_t samples,
                             uint64_t weight) {
    if (key.node == NO_ID || key.context == NO_ID)
        return NO_ID;
    uint32_t id = table_intern(&profile->rows, &key);
    if (id == NO_ID)
        return NO_ID;
    struct profile_row *row = &profile->rows.items[id];
    struct profile_event *event = &profile->events.items[profile_context_of(profile, row)->event];
    row->samples += samples;
    row->weight += weight;
    event->samples += samples;
    profile->has_overflowed |= __builtin_add_overflow(event->weight, weight, &event->weight);
    return id;
}

void profile_free(struct profile *profile) {
    vec_each (origin, &profile->origins)
        vec_free(&origin->labels);
    vec_free(&profile->origins);
    table_free(&profile->frames);
    table_free(&profile->nodes);
    table_free(&profile->contexts);
    table_free(&profile->rows);
    vec_free(&profile->events);
    vec_free(&profile->timeline);
    vec_free(&profile->codes);
    map_free(&profile->codes_by_hash);
    quality_free(&profile->quality);
    pool_free(&profile->strings);
    memset(profile, 0, sizeof *profile);
}

bool profile_has_stacks(const struct profile *profile) {
    vec_each (node, &profile->nodes)
        if (node->key.parent != NO_ID &&
            !(profile->frames.items[node->key.frame].key.flags & FRAME_INLINE))
            return true;
    return false;
}

bool profile_is_comparison(const struct profile *profile) {
    vec_each (origin, &profile->origins)
        if (!origin->has_two_counts)
            return false;
    return profile->events.count == 2;
}
