/* The call tree of a profile: a node for each distinct path of names. Frames that differ only in
 * what a name does not show, such as their binary or line, are one here. */
#pragma once

#include "profile/noise.h"
#include "profile/profile.h"

enum { TREE_ROOT = 0 }; /* it has no name, and is no node's child */

struct tree_node {
    struct tree_key {
        uint32_t parent; /* made before its children; NO_ID for the root */
        uint32_t name;   /* in the tree's `names` */
    } key;
    uint32_t frame; /* the first that had the name here; NO_ID for a thread or the root */
    uint32_t first_child, next_sibling; /* after tree_link; TREE_ROOT where there is none */
    bool has_rows;                      /* some stack ends here */
    uint64_t self;
};

struct tree_totals {
    uint64_t costs[SIDE_COUNT]; /* only a comparison has OLD */
    uint64_t samples;
};

struct call_tree {
    const struct profile *profile;
    bool by_thread; /* threads' names stand below the root */
    bool inverted;  /* a path goes from the sampled function to its callers */
    bool has_sides; /* the profile is a comparison's */
    /* Writes what a name is to be shown as. Those that come out equal are one. It may be NULL. */
    void (*rename)(const char *name, struct out *shown);

    /* The rest starts zeroed. */
    TABLE(struct tree_node) nodes;
    VEC(uint32_t) row_nodes; /* where each row of the profile ends */
    VEC(const char *) names;
    struct pool pool;
    struct tree_totals *totals; /* by node, after tree_add_up */
};

/* These return false when memory runs out. */
bool tree_build(struct call_tree *tree);
bool tree_add_up(struct call_tree *tree);

/* Links each node's children in the order of their names, or with totals, the heaviest first. */
bool tree_link(struct call_tree *tree);

void tree_free(struct call_tree *tree);
#define AUTO_TREE CLEANUP(tree_free)

/* It is pooled. */
static inline const char *tree_name(const struct call_tree *tree, uint32_t node) {
    return tree->names.items[tree->nodes.items[node].key.name];
}
