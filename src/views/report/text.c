/* A report's table as text, in columns like perf's. */
#include <inttypes.h>

#include "base/escape.h"
#include "base/text.h"
#include "export/picture.h"
#include "views/report/table.h"

enum { SHARE_WIDTH = 8, SAMPLES_WIDTH = 10, PERIOD_WIDTH = 16, MAX_CELL_WIDTH = 60 };
enum { TIME_WIDTH = 10, TREE_INDENT = 12, LEVEL_INDENT = 3 };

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
    const char *separator; /* or NULL */
    size_t widths[MAX_KEYS];
    bool is_heading;   /* the line that is being written */
    size_t cell_count; /* on it so far */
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

static void write_events(const struct printer *printer) {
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
    const struct columns *columns = printer->table->columns;
    for (size_t at = 0; at + 1 < columns->count && !printer->separator; at++) {
        size_t i = columns->items[at].key;
        if (columns->items[at].kind != COLUMN_KEY)
            continue;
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

/* Returns the width of the cell, which a separator makes needless. */
static size_t begin_cell(struct printer *printer, size_t width) {
    if (printer->cell_count++)
        out_text(printer->out, printer->separator ? printer->separator : "  ");
    else
        out_text(printer->out, printer->is_heading ? "# " : printer->separator ? "" : "  ");
    return printer->separator ? 0 : width;
}

static void end_line(struct printer *printer) {
    out_char(printer->out, '\n');
    printer->cell_count = 0;
    printer->is_heading = false;
}

static void write_text(const struct printer *printer, const char *text) {
    const char *separator = printer->separator;
    for (const char *found; separator && (found = strstr(text, separator));
         text = found + strlen(separator)) {
        escape_plain(printer->out, text, (size_t)(found - text));
        out_char(printer->out, '.');
    }
    out_plain(printer->out, text);
}

static void write_heading(struct printer *printer, const char *heading, size_t width) {
    width = begin_cell(printer, width);
    out_repeat(printer->out, ' ', width - MIN(width, plain_width(heading)));
    write_text(printer, heading);
}

static void write_cost_heading(struct printer *printer, enum column_kind kind) {
    const struct ranking *ranking = &printer->table->ranking;
    if (kind == COLUMN_TOTAL && ranking->has_totals)
        write_heading(printer, "Children", SHARE_WIDTH);
    else if (kind == COLUMN_SAMPLES)
        write_heading(printer, "Samples", SAMPLES_WIDTH - 2);
    else if (kind == COLUMN_PERIOD)
        write_heading(printer, "Period", PERIOD_WIDTH - 2);
    else if (kind == COLUMN_SELF)
        write_heading(printer, ranking->has_totals ? "Self" : "Overhead", SHARE_WIDTH);
    if (kind == COLUMN_SELF && ranking->has_longest) {
        write_heading(printer, "Total", TIME_WIDTH);
        write_heading(printer, "Count", SAMPLES_WIDTH - 2);
        write_heading(printer, "Longest", TIME_WIDTH);
    }
    for (uint32_t event = 0; kind == COLUMN_SELF && event < printer->profile->events.count; event++)
        if (ranking_has_counter(ranking, event))
            write_heading(printer, printer->profile->events.items[event].name,
                          counter_width(printer, event));
}

static void write_headings(struct printer *printer) {
    const struct columns *columns = printer->table->columns;
    printer->is_heading = true;
    for (const struct column *column = columns->items; column < columns->items + columns->count;
         column++) {
        if (column->kind != COLUMN_KEY) {
            write_cost_heading(printer, column->kind);
            continue;
        }
        const char *heading = heading_of(&printer->keys->items[column->key]);
        size_t width = begin_cell(printer, printer->widths[column->key]);
        write_text(printer, heading);
        out_repeat(printer->out, ' ', width - MIN(width, plain_width(heading)));
    }
    end_line(printer);
}

static void write_share(struct printer *printer, uint32_t event, uint64_t weight, size_t width) {
    double percent = percent_of_event(printer->profile, event, weight);
    width = begin_cell(printer, width - 1);
    set_color(printer, percent >= HOT_PERCENT ? RED : percent >= WARM_PERCENT ? GREEN : "");
    out_fixed(printer->out, percent, width, 2);
    out_char(printer->out, '%');
    set_color(printer, PLAIN);
}

static void write_count(struct printer *printer, uint64_t count, size_t width) {
    out_decimal_padded(printer->out, count, begin_cell(printer, width - 2), ' ');
}

static void write_key(struct printer *printer, const struct entry *entry, size_t i) {
    const struct key *key = &printer->keys->items[i];
    size_t width = begin_cell(printer, printer->widths[i]);
    out_text(printer->out, prefix_of(key, entry));
    write_text(printer, ranking_cell(&printer->table->ranking, entry, i));
    out_text(printer->out, suffix_of(key, entry));
    if (width)
        out_repeat(printer->out, ' ', width - MIN(width, cell_width(printer, entry, i)));
}

static void write_wait_costs(struct printer *printer, const struct entry *entry) {
    write_cost(printer->out, entry->self, "nanoseconds", begin_cell(printer, TIME_WIDTH));
    write_count(printer, entry->samples, SAMPLES_WIDTH);
    write_cost(printer->out, entry->longest, "nanoseconds", begin_cell(printer, TIME_WIDTH));
}

static void write_cell(struct printer *printer, const struct entry *entry, struct column column) {
    const struct ranking *ranking = &printer->table->ranking;
    if (column.kind == COLUMN_KEY)
        write_key(printer, entry, column.key);
    else if (column.kind == COLUMN_TOTAL && ranking->has_totals)
        write_share(printer, entry->event, entry->total, SHARE_WIDTH);
    else if (column.kind == COLUMN_SAMPLES)
        write_count(printer, entry->samples, SAMPLES_WIDTH);
    else if (column.kind == COLUMN_PERIOD)
        write_count(printer, entry->self, PERIOD_WIDTH);
    else if (column.kind == COLUMN_SELF)
        write_share(printer, entry->event, entry->self, SHARE_WIDTH);
    if (column.kind == COLUMN_SELF && ranking->has_longest)
        write_wait_costs(printer, entry);
    for (uint32_t event = 0; column.kind == COLUMN_SELF && event < printer->profile->events.count;
         event++)
        if (ranking_has_counter(ranking, event))
            write_share(printer, event, ranking_counter(ranking, entry, event),
                        counter_width(printer, event));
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

static bool write_calls(const struct printer *printer, const struct entry *entry) {
    if (!printer->table->graph.ranking)
        return true;
    return printer->table->options->chains == PERCH_CHAINS_TREE
               ? write_tree(printer, entry)
               : report_write_chains(printer->table, entry, printer->out);
}

static bool write_rows(struct printer *printer) {
    const struct report_table *table = printer->table;
    measure(printer);
    if (!table->options->quiet)
        write_headings(printer);
    size_t hidden = 0;
    vec_each (entry, &table->ranking.order) {
        if (!report_table_shows(table, *entry)) {
            hidden++;
            continue;
        }
        for (size_t i = 0; i < table->columns->count; i++)
            write_cell(printer, *entry, table->columns->items[i]);
        end_line(printer);
        if (!write_calls(printer, *entry))
            return false;
    }
    if (hidden && !table->options->quiet)
        out_format(printer->out, "#\n# %zu smaller row%s left out; --percent-limit 0 shows all\n",
                   hidden, plural(hidden));
    return true;
}

static bool write_hierarchy(struct printer *printer) {
    const perch_report_options *options = printer->table->options;
    AUTO_VEC level_rows rows = {0};
    if (!report_nest_rows(printer->table, &rows))
        return false;
    if (!options->quiet) {
        out_text(printer->out, options->show_samples ? "# Overhead   Samples" : "# Overhead");
        for (size_t i = 0; i < printer->keys->count; i++) {
            out_text(printer->out, i ? " / " : "  ");
            write_text(printer, heading_of(&printer->keys->items[i]));
        }
        end_line(printer);
    }
    vec_each (row, &rows) {
        out_repeat(printer->out, ' ', LEVEL_INDENT * row->level);
        write_share(printer, row->entry->event, row->self, SHARE_WIDTH);
        if (options->show_samples)
            write_count(printer, row->samples, SAMPLES_WIDTH);
        write_key(printer, row->entry, row->level);
        end_line(printer);
        if (row->level + 1 == printer->keys->count && !write_calls(printer, row->entry))
            return false;
    }
    return true;
}

bool report_write_text(struct report_table *table, struct out *out) {
    const char *separator = table->options->separator;
    struct printer printer = {table, table->ranking.profile, table->ranking.keys, out,
                              separator && *separator ? separator : NULL};
    if (!table->options->quiet)
        write_events(&printer);
    return table->options->hierarchy ? write_hierarchy(&printer) : write_rows(&printer);
}
