/* <perch/profile.h>: the ranking and the call tree, in structs that may grow. */
#include <perch/profile.h>

#include "base/error.h"
#include "profile/ranking.h"
#include "profile/tree.h"

struct function {
    perch_row row; /* first, so that a lent row leads here */
    const struct entry *entry;
    struct call_list {
        bool is_known;
        const perch_call *first;
    } callers, callees;
};

struct perch_profile {
    struct profile profile;
    struct keys keys;
    struct ranking ranking;
    struct arena arena;
    perch_quality quality;
    struct function *functions; /* by entry */
    perch_tree *tree;           /* by node; NULL until it is asked for */
};

static void describe(perch_profile *profile) {
    const struct profile_event *event = &profile->profile.events.items[0];
    const struct quality *quality = &profile->profile.quality;
    profile->quality = (perch_quality){
        .event = event->name,
        .unit = event->unit,
        .weight = event->weight,
        .samples = quality->samples,
        .lost = quality->lost,
        .complete_stacks = quality->complete,
        .joined_stacks = quality->joined,
        .cut_stacks = quality->cut,
        .frames = quality->frames,
        .named_frames = quality->frames - quality->unnamed,
        .is_poor = quality_is_poor(quality),
        .cpu_time_ns = quality->cpu_time.used_ns,
        .missed_ns = quality->cpu_time.missed_ns,
        .stackless_waits = quality->stackless.samples,
        .stackless_ns = quality->stackless.ns,
    };
}

static bool rank(perch_profile *profile) {
    struct ranking *ranking = &profile->ranking;
    *ranking = (struct ranking){&profile->profile, &profile->keys, 0, .has_totals = true};
    if (!ranking_build(ranking, false) ||
        !(profile->functions = arena_new(&profile->arena, struct function, ranking->entries.count)))
        return false;
    vec_each (entry, &ranking->entries) {
        const struct frame_key *frame = &profile->profile.frames.items[entry->frame].key;
        perch_row row = {frame->label, frame->binary_name, entry->samples, entry->self,
                         entry->total};
        profile->functions[entry - ranking->entries.items] = (struct function){row, entry};
    }
    return true;
}

int perch_profile_open(const perch_input *given, perch_profile **result, perch_error *error) {
    perch_profile *profile = calloc(1, sizeof *profile);
    if (!profile)
        return fail_memory(error);
    perch_input input;
    int status = load_options(&input, given, error);
    if (status == 0)
        status = keys_parse("sym,dso", &profile->keys, error);
    if (status == 0)
        status = profile_load(&input, 0, &profile->profile, error);
    if (status == 0 && !rank(profile))
        status = fail_memory(error);
    if (status < 0) {
        perch_profile_close(profile);
        return status;
    }
    describe(profile);
    *result = profile;
    return 0;
}

void perch_profile_close(perch_profile *profile) {
    if (!profile)
        return;
    arena_free(&profile->arena);
    ranking_free(&profile->ranking);
    profile_free(&profile->profile);
    free(profile);
}

const perch_quality *perch_profile_quality(const perch_profile *profile) {
    return &profile->quality;
}

const perch_row *perch_profile_row(const perch_profile *profile, size_t index) {
    const struct ranking *ranking = &profile->ranking;
    if (index >= ranking->order.count)
        return NULL;
    return &profile->functions[ranking->order.items[index] - ranking->entries.items].row;
}

static int lend_calls(perch_profile *profile, const perch_row *row, bool callees,
                      const perch_call **first, perch_error *error) {
    struct function *function = (struct function *)row;
    struct call_list *list = callees ? &function->callees : &function->callers;
    AUTO_VEC neighbour_list found = {0};
    if (!list->is_known && !ranking_neighbours(&profile->ranking, function->entry, callees, &found))
        return fail_memory(error);
    perch_call *calls = found.count ? arena_new(&profile->arena, perch_call, found.count) : NULL;
    if (found.count && !calls)
        return fail_memory(error);
    for (size_t i = found.count; i--; list->first = &calls[i])
        calls[i] = (perch_call){&profile->functions[found.items[i].entry].row,
                                found.items[i].weight, list->first};
    list->is_known = true;
    *first = list->first;
    return 0;
}

int perch_profile_callers(perch_profile *profile, const perch_row *row, const perch_call **first,
                          perch_error *error) {
    return lend_calls(profile, row, false, first, error);
}

int perch_profile_callees(perch_profile *profile, const perch_row *row, const perch_call **first,
                          perch_error *error) {
    return lend_calls(profile, row, true, first, error);
}

static perch_tree *copy_tree(perch_profile *profile) {
    AUTO_TREE struct call_tree tree = {&profile->profile};
    if (!tree_build(&tree) || !tree_add_up(&tree) || !tree_link(&tree))
        return NULL;
    perch_tree *copy = arena_new(&profile->arena, perch_tree, tree.nodes.count);
    for (size_t i = 0; copy && i < tree.nodes.count; i++) {
        const struct tree_node *node = &tree.nodes.items[i];
        copy[i] = (perch_tree){
            .label = i == TREE_ROOT ? NULL : profile->profile.frames.items[node->frame].key.label,
            .self = node->self,
            .total = tree.totals[i].costs[NEW],
            .parent = i == TREE_ROOT ? NULL : &copy[node->key.parent],
            .first_child = node->first_child ? &copy[node->first_child] : NULL,
            .next_sibling = node->next_sibling ? &copy[node->next_sibling] : NULL,
        };
    }
    return copy;
}

int perch_profile_tree(perch_profile *profile, const perch_tree **root, perch_error *error) {
    if (!profile->tree && !(profile->tree = copy_tree(profile)))
        return fail_memory(error);
    *root = profile->tree;
    return 0;
}
