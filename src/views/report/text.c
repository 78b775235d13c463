/* A report's table as text, in columns like perf's. */
#include <inttypes.h>

#include "base/escape.h"
#include "base/text.h"
#include "views/report/table.h"

enum { SHARE_WIDTH = 8, SAMPLES_WIDTH = 10, MAX_CELL_WIDTH = 60, TREE_INDENT = 12 };

static const double HOT_PERCENT = 5, WARM_PERCENT = 0.5;

#define RED "\033[31m"
#define GREEN "\033[32m"
#define DIM "\033[2m"
#define PLAIN "\033[m"

struct printer {
    struct report_table *table;
    const struct profile *profile;
    const struct keys *keys;
    struct out *out;
    size_t widths[MAX_KEYS];
};

static void set_color(const struct printer *printer, const char *color) {
    if (printer->table->options->color)
        out_text(printer->out, color);
}

static void write_weight(struct out *out, const struct profile_event *event) {
    /* Besides plain counts: old kernels give each tick of a clock the period 1. */
    if (event->weight == event->samples)
        return;
    if (text_equal(event->unit, "nanoseconds")) {
        out_text(out, ", ");
        out_fixed(out, (double)event->weight / (double)NS_PER_SECOND, 0, 3);
        out_text(out, " s");
    } else {
        out_format(out, ", %" PRIu64 " ", event->weight);
        out_plain(out, text_equal(event->unit, "count") ? "events" : event->unit);
    }
}

static void write_event(struct out *out, const struct profile_event *event,
                        const struct keys *keys) {
    /* Folded text names no event. */
    if (!text_equal(event->name, "samples")) {
        out_plain(out, event->name);
        out_text(out, ": ");
    }
    out_decimal(out, event->samples);
    if (keys_have(keys, KEY_FROM_BINARY, KEY_MISPREDICTED)) {
        out_text(out, event->samples == 1 ? " branch" : " branches");
        return;
    }
    out_format(out, " sample%s", plural(event->samples));
    if (!keys->by_latency)
        write_weight(out, event);
}

static void write_summary(const struct printer *printer) {
    const struct ranking *ranking = &printer->table->ranking;
    for (uint32_t i = 0; i < printer->profile->events.count; i++) {
        const struct profile_event *event = &printer->profile->events.items[i];
        if (ranking->event != NO_ID && ranking->event != i && !ranking_has_counter(ranking, i))
            continue;
        out_text(printer->out, "# ");
        write_event(printer->out, event, printer->keys);
        out_char(printer->out, '\n');
    }
    out_text(printer->out, "#\n");
}

static const char *heading_of(const struct key *key) {
    return key->heading ? key->heading : key_argument(key);
}

static const char *prefix_of(const struct key *key, const struct entry *entry) {
    if (key->kind != KEY_FUNCTION)
        return "";
    return entry->flags & FRAME_KERNEL ? "[k] " : "[.] ";
}

static const char *suffix_of(const struct key *key, const struct entry *entry) {
    return key->kind == KEY_FUNCTION && entry->flags & FRAME_INLINE ? " (inlined)" : "";
}

static size_t cell_width(const struct printer *printer, const struct entry *entry, size_t i) {
    const struct key *key = &printer->keys->items[i];
    return strlen(prefix_of(key, entry)) + strlen(suffix_of(key, entry)) +
           plain_width(ranking_cell(&printer->table->ranking, entry, i));
}

/* The last column is not padded, and one long name does not push the others aside. */
static void measure(struct printer *printer) {
    for (size_t i = 0; i + 1 < printer->keys->count; i++) {
        size_t width = plain_width(heading_of(&printer->keys->items[i]));
        vec_each (entry, &printer->table->ranking.order)
            if (report_table_shows(printer->table, *entry))
                width = MAX(width, cell_width(printer, *entry, i));
        printer->widths[i] = MIN(width, MAX_CELL_WIDTH);
    }
}

static size_t counter_width(const struct printer *printer, uint32_t event) {
    return MAX(SHARE_WIDTH, plain_width(printer->profile->events.items[event].name));
}

static void write_headings(const struct printer *printer) {
    const struct ranking *ranking = &printer->table->ranking;
    struct out *out = printer->out;
    out_text(out, ranking->has_totals ? "# Children      Self" : "# Overhead");
    for (uint32_t event = 0; event < printer->profile->events.count; event++)
        if (ranking_has_counter(ranking, event))
            out_plain_right(out, printer->profile->events.items[event].name,
                            2 + counter_width(printer, event));
    if (printer->table->options->show_samples)
        out_plain_right(out, "Samples", SAMPLES_WIDTH);
    for (size_t i = 0; i < printer->keys->count; i++) {
        out_text(out, "  ");
        out_plain_left(out, heading_of(&printer->keys->items[i]), printer->widths[i]);
    }
    out_char(out, '\n');
}

static void write_share(const struct printer *printer, uint32_t event, uint64_t weight,
                        size_t width) {
    double percent = percent_of_event(printer->profile, event, weight);
    set_color(printer, percent >= HOT_PERCENT ? RED : percent >= WARM_PERCENT ? GREEN : "");
    out_fixed(printer->out, percent, 2 + width - 1, 2);
    out_char(printer->out, '%');
    set_color(printer, PLAIN);
}

static void write_row(const struct printer *printer, const struct entry *entry) {
    const struct ranking *ranking = &printer->table->ranking;
    struct out *out = printer->out;
    if (ranking->has_totals)
        write_share(printer, entry->event, entry->total, SHARE_WIDTH);
    write_share(printer, entry->event, entry->self, SHARE_WIDTH);
    for (uint32_t event = 0; event < printer->profile->events.count; event++)
        if (ranking_has_counter(ranking, event))
            write_share(printer, event, ranking_counter(ranking, entry, event),
                        counter_width(printer, event));
    if (printer->table->options->show_samples)
        out_decimal_padded(out, entry->samples, SAMPLES_WIDTH, ' ');
    for (size_t i = 0; i < printer->keys->count; i++) {
        const struct key *key = &printer->keys->items[i];
        out_text(out, "  ");
        out_text(out, prefix_of(key, entry));
        out_plain(out, ranking_cell(ranking, entry, i));
        out_text(out, suffix_of(key, entry));
        out_repeat(out, ' ',
                   printer->widths[i] - MIN(printer->widths[i], cell_width(printer, entry, i)));
    }
    out_char(out, '\n');
}

/* A branch with a share of its own steps to the right. One that carries all of its parent's weight
 * stands under it, so that long chains stay narrow. */
static bool write_tree(const struct printer *printer, const struct entry *entry) {
    struct call_graph *graph = &printer->table->graph;
    struct out *out = printer->out;
    AUTO_OUT struct out margin = out_to_memory();
    AUTO_VEC VEC(size_t) margin_sizes = {0}; /* by depth */
    out_repeat(&margin, ' ', TREE_INDENT);
    if (!call_graph_grow(graph, entry) || !vec_push(&margin_sizes, margin.size))
        return false;
    vec_each (branch, &graph->branches) {
        margin.size = margin_sizes.items[branch->depth];
        set_color(printer, DIM);
        out_bytes(out, margin.bytes, margin.size);
        if (!branch->is_only || branch->depth == 0) {
            out_text(out, branch->is_last ? "`--" : "|--");
            out_fixed(out, percent_of_event(printer->profile, entry->event, branch->weight), 0, 2);
            out_text(out, "%-- ");
            out_text(&margin, branch->is_last ? "    " : "|   ");
        }
        set_color(printer, PLAIN);
        out_plain(out, branch->frame->label);
        out_text(out, branch->frame->flags & FRAME_INLINE ? " (inlined)\n" : "\n");
        margin_sizes.count = branch->depth + 1;
        if (margin.status < 0 || !vec_push(&margin_sizes, margin.size))
            return false;
    }
    out_text(out, graph->branches.count ? "\n" : "");
    return true;
}

bool report_write_text(struct report_table *table, struct out *out) {
    struct printer printer = {table, table->ranking.profile, table->ranking.keys, out};
    measure(&printer);
    write_summary(&printer);
    write_headings(&printer);
    size_t hidden = 0;
    vec_each (entry, &table->ranking.order) {
        if (!report_table_shows(table, *entry)) {
            hidden++;
            continue;
        }
        write_row(&printer, *entry);
        if (table->graph.ranking && !write_tree(&printer, *entry))
            return false;
    }
    if (hidden)
        out_format(out, "#\n# %zu smaller row%s left out; --percent-limit 0 shows all\n", hidden,
                   plural(hidden));
    return true;
}
