/* The results of `stat`: a row for each CPU, thread or the like, and a column for each event. */
#pragma once

#include <perch/counter.h>
#include <perch/stat.h>

#include "base/pool.h"
#include "events/events.h"

/* The mean of several runs, and how far it can be trusted. */
struct series {
    double count, mean, squares;
};

void series_add(struct series *series, double value);

/* The standard error of the mean, and the same in percent of the mean. */
double series_error(const struct series *series);
double series_error_percent(const struct series *series);

struct sheet_column {
    const struct event_spec *event; /* its first part */
    const char *name;               /* as it was opened */
    const char *cgroup;             /* or NULL */
    const char *failure;            /* why it is not supported, or NULL */
};

struct sheet_cell {
    perch_reading current; /* of the run or interval that is being added up */
    struct series value, enabled_ns, running_ns;
    bool is_available;
};

struct sheet_row {
    const char *label; /* such as "CPU3", "S0-D0-C1" or "bash-12"; "" without a split */
    unsigned cpu_count;
    struct sheet_cell *cells; /* by column */
};

struct sheet {
    const perch_stat_options *options;
    VEC(struct sheet_column) columns;
    VEC(struct sheet_row) rows; /* by the id of the label */
    struct series elapsed_ns, user_ns, system_ns;
    struct pool labels;
    struct arena arena;
};

/* Finds or adds a place's row, once the columns are complete. NULL when memory runs out. */
struct sheet_row *sheet_row_of(struct sheet *sheet, const perch_place *place);

/* Adds what a counter has done between two readings. */
void sheet_add_change(struct sheet_cell *cell, const perch_reading *before,
                      const perch_reading *after);

/* Times that perch takes itself. */
struct run_times {
    uint64_t elapsed_ns, user_ns, system_ns;
};

/* Makes what has been added into one more run of each series. */
void sheet_end_run(struct sheet *sheet, struct run_times times);

void sheet_forget_runs(struct sheet *sheet);
void sheet_free(struct sheet *sheet);

static inline bool cell_has_value(const struct sheet_cell *cell) {
    return cell->value.count > 0;
}

/* Whether it is one of duration_time, user_time and system_time. */
bool is_time_event(const struct event_spec *event);

static inline bool names_tasks(const perch_stat_options *options) {
    return options->pids || options->tids || options->names || options->user;
}
