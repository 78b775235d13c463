/* The layout of a flame graph: a box for each distinct path of names, the heaviest to the left. */
#pragma once

#include "export/picture.h"

struct flame_box {
    struct flame_key {
        uint32_t parent, name;
    } key;
    const char *label;
    enum code_kind kind;
    uint32_t depth;
    uint64_t costs[SIDE_COUNT]; /* NEW gives the width; OLD is for a comparison */
    uint64_t samples;
    uint64_t left;      /* the cost of all that lies to its left */
    uint64_t next_left; /* the same for its next child */
};

struct flame {
    TABLE(struct flame_box) boxes;
    VEC(struct flame_box *) shown; /* from the left, parents first; the first is the root */
    uint32_t depth;                /* of the deepest that is shown */
};

/* Fills a zeroed graph, and shows the boxes that have at least `least_share` of the whole.
 * Returns false when memory runs out. */
bool flame_lay_out(struct flame *flame, const struct picture *picture, double least_share);
void flame_free(struct flame *flame);
