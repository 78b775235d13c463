#include "views/browser/view.h"

#include "base/text.h"
#include "profile/simplify.h"
#include "profile/transform.h"

static bool is_chosen(void *context, struct context_key *key) {
    const struct choice *choice = context;
    bool is_of_thread = !choice->comm || (key->comm && text_equal(key->comm, choice->comm) &&
                                          (choice->tid < 0 || key->tid == choice->tid));
    return is_of_thread && key->event == choice->event && without_threads(NULL, key);
}

static unsigned keep_function(void *context, struct profile_frame *frame) {
    const struct choice *choice = context;
    struct frame_key key = frame->key;
    *frame = (struct profile_frame){
        {key.label, key.binary, key.binary_name, .mangled = key.mangled, .flags = key.flags}};
    return key.flags & FRAME_INLINE && !choice->shows_inlined ? MATCHES_HIDE : 0;
}

bool view_in_detail(struct profile *detailed, const struct profile *whole,
                    const struct choice *choice) {
    struct transform transform = {(void *)choice, NULL, is_chosen, .drops_weightless = true};
    return profile_merge(detailed, whole, &transform) && profile_unify_functions(detailed);
}

bool view_build(struct view *view, const struct profile *whole, const struct choice *choice) {
    struct transform transform = {(void *)choice, keep_function, is_chosen,
                                  .drops_weightless = true};
    if (!profile_merge(&view->profile, whole, &transform) ||
        !profile_unify_functions(&view->profile) || keys_parse("sym,dso", &view->keys, NULL) < 0)
        return false;
    view->weight = view->profile.events.count ? view->profile.events.items[0].weight : 0;
    view->folds_recursion = !choice->shows_recursion;
    view->has_stacks = profile_has_stacks(&view->profile);
    view->ranking = (struct ranking){&view->profile, &view->keys, NO_ID, .has_totals = true,
                                     .counts_marks = true};
    return ranking_build(&view->ranking, false);
}

static void view_tree_free(struct view_tree *tree) {
    tree_free(&tree->calls);
    free(tree->ids);
    free(tree->is_mixed);
}

void view_free(struct view *view) {
    view_tree_free(&view->top_down);
    view_tree_free(&view->bottom_up);
    ranking_free(&view->ranking);
    profile_free(&view->folded);
    profile_free(&view->profile);
    memset(view, 0, sizeof *view);
}

static const struct profile *profile_for_trees(struct view *view) {
    if (!view->folds_recursion)
        return &view->profile;
    bool ok = view->folded.rows.count || (profile_merge(&view->folded, &view->profile, NULL) &&
                                          profile_fold_recursion(&view->folded));
    return ok ? &view->folded : NULL;
}

static bool find_mixed_nodes(struct view_tree *tree) {
    const struct call_tree *calls = &tree->calls;
    const struct profile *profile = calls->profile;
    AUTO_VEC VEC(const char *) binaries = {0}; /* of a stack, innermost first */
    if (!(tree->is_mixed = calloc(calls->nodes.count, sizeof *tree->is_mixed)))
        return false;
    for (size_t row = 0; row < profile->rows.count; row++) {
        binaries.count = 0;
        for (uint32_t stack = profile->rows.items[row].key.node; stack != NO_ID;
             stack = profile->nodes.items[stack].key.parent)
            if (!vec_push(&binaries, profile_frame_of(profile, stack)->binary_name))
                return false;
        uint32_t node = calls->row_nodes.items[row];
        for (size_t i = 0; i < binaries.count; i++, node = calls->nodes.items[node].key.parent)
            tree->is_mixed[node] |=
                binaries.items[calls->inverted ? binaries.count - 1 - i : i] !=
                profile->frames.items[calls->nodes.items[node].frame].key.binary_name;
    }
    return true;
}

const struct view_tree *view_tree(struct view *view, bool is_bottom_up) {
    struct view_tree *tree = is_bottom_up ? &view->bottom_up : &view->top_down;
    if (tree->ids)
        return tree;
    struct call_tree *calls = &tree->calls;
    *calls = (struct call_tree){profile_for_trees(view), .inverted = is_bottom_up};
    if (!calls->profile || !tree_build(calls) || !tree_add_up(calls) || !tree_link(calls) ||
        !find_mixed_nodes(tree) || !(tree->ids = calloc(calls->nodes.count, sizeof *tree->ids)))
        return NULL;
    for (uint32_t node = TREE_ROOT + 1; node < calls->nodes.count; node++) {
        const char *name = tree_name(calls, node);
        uint64_t parent = tree->ids[calls->nodes.items[node].key.parent];
        tree->ids[node] = hash_word(hash_word(parent, 1), hash_bytes(name, pool_length(name)));
    }
    return tree;
}

uint32_t view_tree_next(const struct view_tree *tree, uint32_t top, uint32_t node, bool descends,
                        uint32_t *depth) {
    const struct tree_node *nodes = tree->calls.nodes.items;
    if (descends && nodes[node].first_child) {
        ++*depth;
        return nodes[node].first_child;
    }
    for (; node != top && !nodes[node].next_sibling; node = nodes[node].key.parent)
        --*depth;
    return node == top ? TREE_ROOT : nodes[node].next_sibling;
}
