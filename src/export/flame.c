#include "export/flame.h"

static bool add_box(struct flame *flame, uint32_t node, uint32_t depth, uint64_t left) {
    const struct call_tree *tree = &flame->tree;
    const struct tree_totals *totals = &tree->totals[node];
    uint32_t frame = tree->nodes.items[node].frame;
    struct flame_box box = {
        .label = node == TREE_ROOT ? "all" : tree_name(tree, node),
        .kind =
            frame == NO_ID ? CODE_THREAD : code_kind_of(&tree->profile->frames.items[frame].key),
        .depth = depth,
        .costs = {totals->costs[OLD], totals->costs[NEW]},
        .samples = totals->samples,
        .left = left,
    };
    flame->depth = MAX(flame->depth, depth);
    return vec_push(&flame->boxes, box);
}

/* Siblings come heaviest first, so none is shown after one that is too thin. */
static bool is_shown(const struct call_tree *tree, uint32_t node, double least_cost) {
    return node != TREE_ROOT && (double)tree->totals[node].costs[NEW] >= least_cost;
}

static bool add_boxes(struct flame *flame, double least_cost) {
    const struct call_tree *tree = &flame->tree;
    const struct tree_node *nodes = tree->nodes.items;
    AUTO_VEC VEC(uint64_t) lefts = {0}; /* of the nodes from the root down to this one's parent */
    uint32_t node = TREE_ROOT;
    for (uint64_t left = 0; add_box(flame, node, (uint32_t)lefts.count, left);) {
        if (is_shown(tree, nodes[node].first_child, least_cost)) {
            if (!vec_push(&lefts, left))
                return false;
            node = nodes[node].first_child;
            continue;
        }
        for (; !is_shown(tree, nodes[node].next_sibling, least_cost);
             node = nodes[node].key.parent) {
            if (!lefts.count)
                return true;
            left = lefts.items[--lefts.count];
        }
        left += tree->totals[node].costs[NEW];
        node = nodes[node].next_sibling;
    }
    return false;
}

bool flame_lay_out(struct flame *flame, const struct picture *picture, double least_share) {
    struct call_tree *tree = &flame->tree;
    *tree =
        (struct call_tree){picture->profile, .by_thread = true, .has_sides = picture->comparison};
    return tree_build(tree) && tree_add_up(tree) && tree_link(tree) &&
           add_boxes(flame, least_share * (double)tree->totals[TREE_ROOT].costs[NEW]);
}

bool flame_add_all(struct flame *flame) {
    flame->boxes.count = 0;
    return add_boxes(flame, 1);
}

void flame_prune(struct flame *flame, uint64_t least_cost) {
    size_t kept = 0;
    flame->depth = 0;
    vec_each (box, &flame->boxes) {
        if (box->costs[NEW] < least_cost)
            continue;
        flame->depth = MAX(flame->depth, box->depth);
        flame->boxes.items[kept++] = *box;
    }
    flame->boxes.count = kept;
}

static int compare_descending(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)b, *(const uint64_t *)a);
}

uint64_t flame_cost_to_fit(const struct flame *flame, size_t most) {
    AUTO_VEC VEC(uint64_t) costs = {0};
    vec_each (box, &flame->boxes)
        if (!vec_push(&costs, box->costs[NEW]))
            return 0;
    vec_sort(&costs, compare_descending);
    return most < costs.count ? MIN(costs.items[most], UINT64_MAX - 1) + 1 : 1;
}

void flame_free(struct flame *flame) {
    tree_free(&flame->tree);
    vec_free(&flame->boxes);
}
