/* The call chains under a row, each whole on a line of its own, as perf's "folded" has them. */
#include "base/escape.h"
#include "views/report/table.h"

struct chain_line {
    struct chain_cost cost;
    size_t start, size; /* of its text */
};

static int heaviest_first(const void *left, const void *right) {
    const struct chain_line *a = left, *b = right;
    return a->cost.weight != b->cost.weight ? COMPARE(b->cost.weight, a->cost.weight)
                                            : COMPARE(a->start, b->start);
}

struct chains {
    struct out path, texts;
    VEC(size_t) path_sizes; /* by depth */
    VEC(struct chain_line) lines;
};

static void chains_free(struct chains *chains) {
    out_free(&chains->path);
    out_free(&chains->texts);
    vec_free(&chains->path_sizes);
    vec_free(&chains->lines);
}

/* Goes one frame on from the first `depth` of the path. `cost` is of the chains that end there. */
static bool add_frame(struct chains *chains, size_t depth, const char *label,
                      struct chain_cost cost) {
    struct out *path = &chains->path;
    path->size = depth ? chains->path_sizes.items[depth - 1] : 0;
    out_text(path, depth ? ";" : "");
    size_t start = path->size;
    out_plain(path, label);
    for (size_t i = start; i < path->size; i++)
        path->bytes[i] = path->bytes[i] == ';' ? ':' : path->bytes[i];
    chains->path_sizes.count = depth;
    if (path->status < 0 || !vec_push(&chains->path_sizes, path->size))
        return false;
    if (!cost.weight)
        return true;
    struct chain_line line = {cost, chains->texts.size, path->size};
    out_bytes(&chains->texts, path->bytes, path->size);
    return chains->texts.status == 0 && vec_push(&chains->lines, line);
}

bool report_write_chains(struct report_table *table, const struct entry *entry, struct out *out) {
    struct call_graph *graph = &table->graph;
    const struct profile *profile = table->ranking.profile;
    CLEANUP(chains_free) struct chains chains = {out_to_memory(), out_to_memory()};
    const char *label = profile->frames.items[entry->frame].key.label;
    if (!call_graph_grow(graph, entry) ||
        (!graph->from_root && !add_frame(&chains, 0, label, graph->ending)))
        return false;
    vec_each (branch, &graph->branches)
        if (!add_frame(&chains, branch->depth + !graph->from_root, branch->frame->label,
                       branch->ending))
            return false;
    vec_sort(&chains.lines, heaviest_first);
    vec_each (line, &chains.lines) {
        double percent = percent_of_event(profile, entry->event, line->cost.weight);
        if (percent < graph->limit)
            break;
        if (table->options->chains == PERCH_CHAINS_PERCENT) {
            out_fixed(out, percent, 0, 2);
            out_char(out, '%');
        } else {
            bool by_count = table->options->chains == PERCH_CHAINS_COUNT;
            out_decimal(out, by_count ? line->cost.samples : line->cost.weight);
        }
        out_char(out, ' ');
        out_bytes(out, chains.texts.bytes + line->start, line->size);
        out_char(out, '\n');
    }
    return true;
}
