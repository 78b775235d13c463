#include "stat/layout.h"

#include "base/clock.h"
#include "base/escape.h"
#include "base/json.h"
#include "stat/metrics.h"

enum { TIME_WIDTH = 16, COUNT_WIDTH = 18, NAME_WIDTH = 32, CGROUP_WIDTH = 16, METRIC_WIDTH = 34 };

/* One event in one row, ready for any layout. */
struct line {
    const double *seconds; /* an interval's end, or NULL */
    const char *label;
    unsigned cpu_count;  /* 0 unless the row stands for a core or a socket */
    const char *absence; /* what stands in place of the value, or NULL */
    double value;
    unsigned decimals;
    const char *unit, *name;
    const char *cgroup; /* NULL unless some event has one */
    bool has_spread;
    double spread_percent, running_percent;
    uint64_t running_ns;
    struct metric metric;
};

static void set_value(struct line *line, const struct event_spec *event,
                      const struct sheet_cell *cell) {
    bool is_clock = attr_is_clock(&event->attr);
    line->unit = is_clock ? "msec" : is_time_event(event) ? "ns" : event->unit ? event->unit : "";
    line->value = cell->value.mean * (is_clock ? 1.0 / NS_PER_MS : event->scale);
    line->decimals = is_clock || event->scale != 1 ? 2 : 0;
    if (!cell_has_value(cell))
        line->absence = cell->is_available ? "<not counted>" : "<not supported>";
}

static struct line make_line(const struct sheet *sheet, const struct sheet_row *row, size_t index) {
    const perch_stat_options *options = sheet->options;
    const struct sheet_column *column = &sheet->columns.items[index];
    const struct sheet_cell *cell = &row->cells[index];
    double enabled = cell->enabled_ns.mean, running = cell->running_ns.mean;
    struct line line = {
        .label = row->label,
        .cpu_count = options->split > PERCH_SPLIT_BY_CPU ? row->cpu_count : 0,
        .name = column->name,
        .cgroup = options->cgroups && !column->cgroup ? "" : column->cgroup,
        .has_spread = sheet->elapsed_ns.count > 1,
        .spread_percent = series_error_percent(&cell->value),
        .running_percent = running < enabled ? 100 * running / enabled : 100,
        .running_ns = (uint64_t)running,
        .metric = metric_of(sheet, row, index),
    };
    set_value(&line, column->event, cell);
    return line;
}

void out_grouped(struct out *out, double value, size_t width, unsigned decimals) {
    AUTO_OUT struct out plain = out_to_memory();
    out_fixed(&plain, value, 0, decimals);
    const char *text = out_string(&plain);
    if (!text) {
        out->status = plain.status;
        return;
    }
    size_t digits = strcspn(text, "."), length = plain.size + (digits - 1) / 3;
    out_repeat(out, ' ', width - MIN(width, length));
    for (size_t i = 0; text[i]; i++) {
        if (i > 0 && i < digits && (digits - i) % 3 == 0)
            out_char(out, ',');
        out_char(out, text[i]);
    }
}

static size_t label_width(perch_split split) {
    static const size_t widths[] = {[PERCH_SPLIT_BY_THREAD] = 24,
                                    [PERCH_SPLIT_BY_CPU] = 11,
                                    [PERCH_SPLIT_BY_CORE] = 15,
                                    [PERCH_SPLIT_BY_SOCKET] = 7};
    return widths[split];
}

static void print_metric(struct out *out, const struct metric *metric, bool pads) {
    size_t width = 0;
    if (metric->unit) {
        out_text(out, " # ");
        out_fixed(out, metric->value, metric->decimals + 5, metric->decimals);
        out_text(out, metric->is_percent ? "% " : metric->decimals == 2 ? "  " : " ");
        out_text(out, metric->unit);
        width = strlen(" # 1234.567 ") + strlen(metric->unit);
    }
    if (pads && width < METRIC_WIDTH)
        out_repeat(out, ' ', METRIC_WIDTH - width);
}

static void print_spread(struct out *out, double percent) {
    out_text(out, "  ( +-");
    out_fixed(out, percent, 6, 2);
    out_text(out, "% )");
}

static void print_text(struct out *out, const struct line *line,
                       const perch_stat_options *options) {
    if (line->seconds) {
        out_fixed(out, *line->seconds, TIME_WIDTH, 9);
        out_char(out, ' ');
    }
    out_plain_left(out, line->label, label_width(options->split));
    if (line->cpu_count)
        out_format(out, " %4u ", line->cpu_count);
    if (line->absence)
        out_plain_right(out, line->absence, COUNT_WIDTH);
    else
        (options->group_digits ? out_grouped : out_fixed)(out, line->value, COUNT_WIDTH,
                                                          line->decimals);
    out_char(out, ' ');
    out_plain_left(out, line->unit, strlen("msec"));
    out_char(out, ' ');

    bool shows_spread = line->has_spread && line->spread_percent > 0;
    bool shows_running = line->running_percent < 100;
    bool goes_on = line->metric.unit || shows_spread || shows_running;
    out_plain_left(out, line->name, goes_on || line->cgroup ? NAME_WIDTH : 0);
    if (line->cgroup) {
        out_char(out, ' ');
        out_plain_left(out, line->cgroup, goes_on ? CGROUP_WIDTH : 0);
    }
    print_metric(out, &line->metric, shows_spread || shows_running);
    if (shows_spread)
        print_spread(out, line->spread_percent);
    if (shows_running) {
        out_text(out, "  (");
        out_fixed(out, line->running_percent, 0, 2);
        out_text(out, "%)");
    }
    out_char(out, '\n');
}

/* A spreadsheet takes a field that starts with one of these for a formula. */
static bool looks_like_formula(const char *text) {
    return *text && strchr("=+-@", *text);
}

static void print_csv_text(struct out *out, const char *text, const char *separator) {
    bool needs_quotes = strstr(text, separator) || strchr(text, '"');
    out_text(out, needs_quotes ? "\"" : "");
    out_text(out, looks_like_formula(text) ? "'" : "");
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
        escape_plain(out, text, (size_t)(quote - text));
        out_text(out, "\"\"");
    }
    out_plain(out, text);
    out_text(out, needs_quotes ? "\"" : "");
    out_text(out, separator);
}

static void print_csv_number(struct out *out, double value, unsigned decimals,
                             const char *separator) {
    out_fixed(out, value, 0, decimals);
    out_text(out, separator);
}

static void print_csv(struct out *out, const struct line *line, const perch_stat_options *options) {
    const char *separator = options->separator;
    if (line->seconds) {
        out_fixed(out, *line->seconds, TIME_WIDTH, 9);
        out_text(out, separator);
    }
    if (options->split)
        print_csv_text(out, line->label, separator);
    if (line->cpu_count)
        print_csv_number(out, line->cpu_count, 0, separator);
    if (line->absence)
        out_format(out, "%s%s", line->absence, separator);
    else
        print_csv_number(out, line->value, line->decimals, separator);
    print_csv_text(out, line->unit, separator);
    print_csv_text(out, line->name, separator);
    if (line->cgroup)
        print_csv_text(out, line->cgroup, separator);
    if (line->has_spread) {
        print_csv_number(out, line->spread_percent, 2, "%");
        out_text(out, separator);
    }
    out_decimal(out, line->running_ns);
    out_text(out, separator);
    print_csv_number(out, line->running_percent, 2, separator);
    if (line->metric.unit)
        out_fixed(out, line->metric.value, 0, line->metric.decimals);
    out_format(out, "%s%s\n", separator, line->metric.unit ? line->metric.unit : "");
}

static void print_json_place(struct json *json, const struct line *line, perch_split split) {
    static const char *const keys[] = {[PERCH_SPLIT_BY_THREAD] = "thread",
                                       [PERCH_SPLIT_BY_CPU] = "cpu",
                                       [PERCH_SPLIT_BY_CORE] = "core",
                                       [PERCH_SPLIT_BY_SOCKET] = "socket"};
    if (split)
        json_string(json, keys[split],
                    line->label + (split == PERCH_SPLIT_BY_CPU ? strlen("CPU") : 0));
    if (line->cpu_count)
        json_unsigned(json, "aggregate-number", line->cpu_count);
}

static void print_json(struct out *out, const struct line *line,
                       const perch_stat_options *options) {
    struct json json = {out};
    json_begin_object(&json, NULL);
    if (line->seconds)
        json_fixed(&json, "interval", *line->seconds, 9);
    print_json_place(&json, line, options->split);
    json_key(&json, "counter-value");
    out_char(out, '"');
    if (line->absence)
        out_text(out, line->absence);
    else
        out_fixed(out, line->value, 0, 6);
    out_char(out, '"');
    json_string(&json, "unit", line->unit);
    json_string(&json, "event", line->name);
    json_string(&json, "cgroup", line->cgroup);
    if (line->has_spread)
        json_fixed(&json, "variance", line->spread_percent, 2);
    json_unsigned(&json, "event-runtime", line->running_ns);
    json_fixed(&json, "pcnt-running", line->running_percent, 2);
    json_fixed(&json, "metric-value", line->metric.value, 6);
    json_string(&json, "metric-unit", line->metric.unit ? line->metric.unit : "");
    json_end_object(&json);
    json_end_line(&json);
}

static bool is_text(const perch_stat_options *options) {
    return !options->json && !options->separator;
}

/* As in perf, threads and CPUs are listed under each event, and events under each core or socket.
 */
static void print_lines(struct out *out, const struct sheet *sheet, const double *seconds) {
    const perch_stat_options *options = sheet->options;
    size_t rows = sheet->rows.count, columns = sheet->columns.count;
    bool by_event = options->split <= PERCH_SPLIT_BY_CPU;
    for (size_t i = 0; i < rows * columns; i++) {
        size_t row = by_event ? i % rows : i / columns, column = by_event ? i / rows : i % columns;
        struct line line = make_line(sheet, &sheet->rows.items[row], column);
        line.seconds = seconds;
        (options->json        ? print_json
         : options->separator ? print_csv
                              : print_text)(out, &line, options);
    }
}

void stat_print_interval(struct out *out, const struct sheet *sheet, uint64_t time_ns,
                         bool is_first) {
    static const char *const headings[] = {"", "comm-pid", "CPU", "core            cpus ",
                                           "socket  cpus "};
    const perch_stat_options *options = sheet->options;
    if (is_first && is_text(options))
        out_format(out, "#%*s %-*s%*s unit events\n", TIME_WIDTH - 1, "time",
                   (int)label_width(options->split), headings[options->split], COUNT_WIDTH,
                   "counts");
    const double seconds = (double)time_ns / NS_PER_SECOND;
    print_lines(out, sheet, &seconds);
}

static void print_quoted(struct out *out, const char *before, const char *text) {
    out_text(out, before);
    out_plain(out, text);
    out_char(out, '\'');
}

static void print_title(struct out *out, const struct sheet *sheet) {
    const perch_stat_options *options = sheet->options;
    out_text(out, "\n Performance counter stats for ");
    if (options->pids || options->tids) {
        print_quoted(out, options->pids ? "process id '" : "thread id '",
                     options->pids ? options->pids : options->tids);
    } else if (options->names || options->user) {
        print_quoted(out, options->names ? "processes named '" : "user '",
                     options->names ? options->names : options->user);
    } else if (options->cpus) {
        print_quoted(out, "'CPU(s) ", options->cpus);
    } else if (options->all_cpus) {
        out_text(out, "'system wide'");
    } else {
        for (const char *const *word = options->command; *word; word++) {
            out_char(out, word == options->command ? '\'' : ' ');
            out_plain(out, *word);
        }
        out_char(out, '\'');
    }
    if (sheet->elapsed_ns.count > 1)
        out_format(out, " (%u runs)", (unsigned)sheet->elapsed_ns.count);
    out_text(out, ":\n\n");
}

static void print_seconds(struct out *out, double ns, const char *what) {
    out_fixed(out, ns / NS_PER_SECOND, COUNT_WIDTH, 9);
    out_format(out, " seconds %s\n", what);
}

static void print_times(struct out *out, const struct sheet *sheet) {
    const perch_stat_options *options = sheet->options;
    const struct series *elapsed = &sheet->elapsed_ns;
    out_text(out, sheet->columns.count ? "\n" : "");
    if (elapsed->count > 1) {
        out_fixed(out, elapsed->mean / NS_PER_SECOND, COUNT_WIDTH, 6);
        out_text(out, " +- ");
        out_fixed(out, series_error(elapsed) / NS_PER_SECOND, 0, 6);
        out_text(out, " seconds time elapsed");
        print_spread(out, series_error_percent(elapsed));
        out_char(out, '\n');
    } else {
        print_seconds(out, elapsed->mean, "time elapsed");
    }
    bool counts_command = !names_tasks(options) && !options->all_cpus;
    if (counts_command && elapsed->count <= 1) {
        out_char(out, '\n');
        print_seconds(out, sheet->user_ns.mean, "user");
        print_seconds(out, sheet->system_ns.mean, "sys");
    }
    out_char(out, '\n');
}

void stat_print_totals(struct out *out, const struct sheet *sheet) {
    if (is_text(sheet->options))
        print_title(out, sheet);
    print_lines(out, sheet, NULL);
    if (is_text(sheet->options))
        print_times(out, sheet);
}
