#include "stat/tally.h"

#include <perch/plan.h>

#include "base/error.h"
#include "base/escape.h"
#include "kernel/counters.h"
#include "stat/layout.h"

enum { LABEL_WIDTH = 8, LEAST_COLUMN_WIDTH = 11 };

int tally_open(const perch_events *events, perch_workload *workload, perch_counters **result,
               perch_error *error) {
    bool has_uncore = false;
    vec_each (spec, &events->specs)
        has_uncore |= spec->is_uncore;
    if (has_uncore && workload)
        return fail(error, PERCH_INVALID,
                    "an event of the plan counts for a whole package, so it "
                    "cannot follow a command; run the plan without one");
    const perch_target target = {sizeof target, .workload = workload, .all_cpus = !workload};
    const perch_event_options options = {
        sizeof options,
        .inherit = workload,
        .enable_on_exec = workload,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
    };
    perch_counters *counters = NULL;
    int status = counters_new(&target, true, &counters, error);
    if (status == 0)
        status = counters_add(counters, events, &options, error);
    if (status == 0)
        status = counters_open_places(counters, error);
    if (status == 0 && !workload)
        status = perch_counters_enable(counters, error);
    if (status < 0)
        perch_counters_close(counters);
    else
        *result = counters;
    return status;
}

struct table {
    size_t columns, widths[PERCH_PLAN_MAX_EVENTS];
    bool has_estimates;
};

static size_t grouped_width(uint64_t value) {
    size_t digits = 1;
    for (; value >= 10; value /= 10)
        digits++;
    return digits + (digits - 1) / 3;
}

/* `place` is NULL for the totals. */
static void print_row(struct out *out, struct table *table, const perch_place *place,
                      const perch_reading *readings) {
    if (place)
        out_format(out, "CPU %-*d", LABEL_WIDTH - (int)strlen("CPU "), place->cpu);
    else
        out_plain_left(out, "total", LABEL_WIDTH);
    for (size_t i = 0; i < table->columns; i++) {
        bool is_estimate = readings[i].accuracy == PERCH_SCALED;
        out_text(out, is_estimate ? " |~" : " | ");
        if (is_estimate || readings[i].accuracy == PERCH_EXACT)
            out_grouped(out, (double)readings[i].value, table->widths[i], 0);
        else if (i + 1 < table->columns)
            out_repeat(out, ' ', table->widths[i]);
        table->has_estimates |= is_estimate;
    }
    out_char(out, '\n');
}

int tally_print(perch_counters *counters, struct out *out, perch_error *error) {
    struct table table = {counters->event_count};
    perch_reading totals[PERCH_PLAN_MAX_EVENTS], readings[PERCH_PLAN_MAX_EVENTS];
    int status = perch_counters_disable(counters, error);
    if (status == 0)
        status = perch_counters_read(counters, totals, table.columns, error);
    if (status < 0)
        return status;

    out_repeat(out, ' ', LABEL_WIDTH);
    for (size_t i = 0; i < table.columns; i++) {
        const char *name = perch_counters_name(counters, i);
        size_t widest = MAX(plain_width(name), grouped_width(totals[i].value));
        table.widths[i] = MAX(widest, LEAST_COLUMN_WIDTH);
        out_text(out, " | ");
        out_plain_right(out, name, table.widths[i]);
    }
    out_char(out, '\n');
    const perch_place *place;
    for (size_t i = 0; (place = perch_counters_place(counters, i)); i++) {
        status = perch_counters_read_place(counters, i, readings, table.columns, error);
        if (status < 0)
            return status;
        print_row(out, &table, place, readings);
    }
    print_row(out, &table, NULL, totals);
    if (table.has_estimates)
        out_text(out, "~ is an estimate: there were more events than counters\n");
    return 0;
}
