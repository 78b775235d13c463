/* The layout of a flame graph: a box for each node of the call tree, the heaviest to the left. */
#pragma once

#include "export/picture.h"
#include "profile/tree.h"

struct flame_box {
    const char *label;
    enum code_kind kind;
    uint32_t depth;
    uint64_t costs[SIDE_COUNT]; /* NEW gives the width; OLD is for a comparison */
    uint64_t samples;
    uint64_t left; /* the cost of all that lies to its left */
};

struct flame {
    struct call_tree tree;
    VEC(struct flame_box) boxes; /* from the left, parents first; the first is the root */
    uint32_t depth;              /* of the deepest */
};

/* Fills a zeroed graph with the boxes that have at least `least_share` of the whole. Returns false
 * when memory runs out. */
bool flame_lay_out(struct flame *flame, const struct picture *picture, double least_share);

/* Lays it out again, with every box that has a cost. Returns false when memory runs out. */
bool flame_add_all(struct flame *flame);

/* Drops the boxes that cost less than `least_cost`. */
void flame_prune(struct flame *flame, uint64_t least_cost);

/* The least cost with which at most `most` boxes are left, or 0 when memory runs out. There are
 * more than that now. */
uint64_t flame_cost_to_fit(const struct flame *flame, size_t most);

void flame_free(struct flame *flame);
