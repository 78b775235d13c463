/* The part of a profile that the user has chosen, by function. */
#pragma once

#include "profile/ranking.h"
#include "profile/tree.h"

struct choice {
    uint32_t event;
    const char *comm; /* only threads of this name, unless it is NULL */
    int32_t tid;      /* and of those only this one, unless it is -1 */
    bool shows_inlined;
    bool shows_recursion; /* in trees, where it is otherwise folded */
};

struct view_tree {
    struct call_tree calls; /* with totals and links */
    uint64_t *ids;          /* by node: the same for the same path of names in any view */
    bool *is_mixed;         /* by node: it stands for functions of one name in several binaries */
};

/* A zeroed one is empty. Its profile has no event if nothing was chosen. */
struct view {
    struct profile profile;
    struct keys keys;
    struct ranking ranking; /* by function and binary */
    bool folds_recursion;
    struct profile folded; /* what the trees are then made of */
    struct view_tree top_down, bottom_up;
    uint64_t weight;
    bool has_stacks;
};

/* These return false or NULL when memory runs out. */
bool view_build(struct view *view, const struct profile *whole, const struct choice *choice);
void view_free(struct view *view);

/* It is built on first use. */
const struct view_tree *view_tree(struct view *view, bool is_bottom_up);

/* Fills a zeroed profile as a view's, but with every line, address and inlined function. */
bool view_in_detail(struct profile *detailed, const struct profile *whole,
                    const struct choice *choice);

/* The node after `node` in depth-first order, or TREE_ROOT once all under `top` has been seen. */
uint32_t view_tree_next(const struct view_tree *tree, uint32_t top, uint32_t node, bool descends,
                        uint32_t *depth);

static inline uint64_t view_tree_total(const struct view_tree *tree, uint32_t node) {
    return tree->calls.totals[node].costs[NEW];
}
