/* What a report shows under the entries of a ranking: the heavy chains of their callers or callees.
 * Nearly all of a chain is too light to show, so it is found by sifting stacks, and never built. */
#pragma once

#include "profile/ranking.h"

struct chain_cost {
    uint64_t samples, weight;
};

/* A tree is a list of these, each followed by those under it, heaviest first. */
struct call_branch {
    const struct frame_key *frame;
    uint64_t weight;
    uint32_t depth;           /* 0 next to the entry */
    bool is_only, is_last;    /* the only one carries all of its parent's weight */
    struct chain_cost ending; /* of the chains that go no further */
};

/* Where a row's stack passes through an entry. */
struct passage {
    uint32_t at;   /* the next frame to look at, in `frames` */
    uint32_t left; /* frames from there on */
    uint64_t samples, weight;
};

typedef VEC(struct passage) passage_list;

struct call_graph {
    const struct ranking *ranking;
    bool of_callees;
    bool self_only; /* follow only the samples in the entry itself */
    bool from_root; /* with both of those, chains are whole stacks, and end in the entry */
    double limit;   /* leave out branches below this percentage */
    unsigned depth; /* and beyond this one, unless it is 0 */

    /* The rest starts zeroed. */
    VEC(uint32_t) frames;   /* each row's stack in turn, in the direction of the chains */
    passage_list *passages; /* by entry */
    uint64_t *weights;      /* by label, and zero between uses */
    VEC(struct call_branch) branches;
    struct chain_cost ending; /* of the chains that have no branch */
};

/* Both return false when memory runs out. */
bool call_graph_prepare(struct call_graph *graph);

/* Fills graph->branches and graph->ending. */
bool call_graph_grow(struct call_graph *graph, const struct entry *entry);

void call_graph_free(struct call_graph *graph);
