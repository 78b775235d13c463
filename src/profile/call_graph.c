#include "profile/call_graph.h"

/* Bounds the recursion, which happens only where a tree forks. */
enum { MAX_FORKS = 1000 };

static bool is_heavy(const struct call_graph *graph, uint32_t event, uint64_t weight) {
    return weight && percent_of_event(graph->ranking->profile, event, weight) >= graph->limit;
}

/* A recursive function is entered where its tree is longest: callers from its innermost frame, and
 * callees from its outermost. Either is the first one in `nodes`. */
static bool add_passages(struct call_graph *graph, const struct profile_row *row,
                         const uint32_t *nodes, uint32_t count) {
    const struct ranking *ranking = graph->ranking;
    uint32_t start = (uint32_t)graph->frames.count;
    for (uint32_t i = 0; i < count; i++) {
        if (!vec_push(&graph->frames, ranking->profile->nodes.items[nodes[i]].key.frame))
            return false;
        bool counts = !graph->self_only || nodes[i] == row->key.node;
        uint32_t id = counts ? ranking_find(ranking, row, nodes[i]) : NO_ID;
        const struct entry *entry = id == NO_ID ? NULL : &ranking->entries.items[id];
        if (!entry || !is_heavy(graph, entry->event, graph->self_only ? entry->self : entry->total))
            continue;
        passage_list *passages = &graph->passages[id];
        bool is_first = !passages->count || vec_last(passages)->at <= start;
        uint32_t skipped = graph->from_root ? 0 : i + 1;
        if (is_first && !vec_push(passages, (struct passage){start + skipped, count - skipped,
                                                             row->samples, row->weight}))
            return false;
    }
    return true;
}

bool call_graph_prepare(struct call_graph *graph) {
    const struct profile *profile = graph->ranking->profile;
    graph->passages = calloc(graph->ranking->entries.count + 1, sizeof *graph->passages);
    graph->weights = calloc(profile->strings.count, sizeof *graph->weights);
    if (!graph->passages || !graph->weights)
        return false;
    AUTO_VEC VEC(uint32_t) nodes = {0};
    vec_each (row, &profile->rows) {
        if (!ranking_has_row(graph->ranking, row))
            continue;
        nodes.count = 0;
        for (uint32_t node = row->key.node; node != NO_ID;
             node = profile->nodes.items[node].key.parent)
            if (!vec_push(&nodes, node))
                return false;
        for (size_t low = 0, high = nodes.count - 1; graph->of_callees && low < high;
             low++, high--) {
            uint32_t node = nodes.items[low];
            nodes.items[low] = nodes.items[high];
            nodes.items[high] = node;
        }
        if (!add_passages(graph, row, nodes.items, (uint32_t)nodes.count))
            return false;
    }
    return true;
}

static const struct frame_key *next_frame(const struct call_graph *graph,
                                          const struct passage *passage) {
    return &graph->ranking->profile->frames.items[graph->frames.items[passage->at]].key;
}

static int compare_branches(const void *left, const void *right) {
    const struct call_branch *a = left, *b = right;
    return a->weight == b->weight ? strcmp(a->frame->label, b->frame->label)
                                  : COMPARE(b->weight, a->weight);
}

/* A part of the passages, which have come the same way. */
struct bundle {
    struct passage *items;
    size_t count;
    uint64_t weight;
    uint32_t event, depth, forks;
};

typedef VEC(struct call_branch) branch_list;

static bool find_branches(struct call_graph *graph, const struct bundle *bundle,
                          branch_list *found) {
    const struct passage *end = bundle->items + bundle->count;
    for (const struct passage *passage = bundle->items; passage < end; passage++)
        if (passage->left)
            graph->weights[pool_id(next_frame(graph, passage)->label)] += passage->weight;
    bool ok = true;
    for (const struct passage *passage = bundle->items; passage < end; passage++) {
        if (!passage->left)
            continue;
        const struct frame_key *frame = next_frame(graph, passage);
        uint64_t *weight = &graph->weights[pool_id(frame->label)];
        if (is_heavy(graph, bundle->event, *weight))
            ok = ok && vec_push(found, (struct call_branch){frame, *weight, bundle->depth,
                                                            *weight == bundle->weight});
        *weight = 0;
    }
    vec_sort(found, compare_branches);
    return ok;
}

/* Takes those that go on to `branch` out of `bundle`, and moves them one frame on. */
static struct bundle follow(const struct call_graph *graph, struct bundle *bundle,
                            const struct call_branch *branch) {
    struct bundle taken = {bundle->items, 0, branch->weight, bundle->event, bundle->depth + 1,
                           bundle->forks};
    for (size_t i = 0; i < bundle->count; i++) {
        struct passage passage = bundle->items[i];
        if (!passage.left || next_frame(graph, &passage)->label != branch->frame->label)
            continue;
        bundle->items[i] = bundle->items[taken.count];
        bundle->items[taken.count++] =
            (struct passage){passage.at + 1, passage.left - 1, passage.samples, passage.weight};
    }
    bundle->items += taken.count;
    bundle->count -= taken.count;
    return taken;
}

static struct chain_cost ending_of(const struct passage *passages, size_t count) {
    struct chain_cost cost = {0};
    for (size_t i = 0; i < count; i++) {
        cost.samples += passages[i].left ? 0 : passages[i].samples;
        cost.weight += passages[i].left ? 0 : passages[i].weight;
    }
    return cost;
}

static bool grow(struct call_graph *graph, struct bundle bundle) {
    AUTO_VEC branch_list found = {0};
    while ((!graph->depth || bundle.depth < graph->depth) && bundle.forks < MAX_FORKS) {
        found.count = 0;
        if (!find_branches(graph, &bundle, &found))
            return false;
        if (!found.count)
            break;
        vec_each (branch, &found) {
            branch->is_last = branch == vec_last(&found);
            struct bundle taken = follow(graph, &bundle, branch);
            branch->ending = ending_of(taken.items, taken.count);
            taken.forks += !branch->is_last;
            if (!vec_push(&graph->branches, *branch) || (!branch->is_last && !grow(graph, taken)))
                return false;
            if (branch->is_last)
                bundle = taken;
        }
    }
    return true;
}

bool call_graph_grow(struct call_graph *graph, const struct entry *entry) {
    passage_list *passages = &graph->passages[entry - graph->ranking->entries.items];
    uint64_t weight = graph->self_only ? entry->self : entry->total;
    graph->branches.count = 0;
    graph->ending = ending_of(passages->items, passages->count);
    bool ok = !passages->count ||
              grow(graph, (struct bundle){passages->items, passages->count, weight, entry->event});
    vec_free(passages);
    return ok;
}

void call_graph_free(struct call_graph *graph) {
    for (size_t i = 0; graph->passages && i < graph->ranking->entries.count; i++)
        vec_free(&graph->passages[i]);
    free(graph->passages);
    free(graph->weights);
    vec_free(&graph->frames);
    vec_free(&graph->branches);
}
