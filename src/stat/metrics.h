/* The figure that `stat` derives from a count, such as instructions per cycle. */
#pragma once

#include "stat/sheet.h"

struct metric {
    const char *unit; /* NULL when there is no figure */
    double value;
    unsigned decimals;
    bool is_percent;
};

/* Appends the events that the options' `metrics` need. */
int metrics_add_events(perch_events *events, const perch_stat_options *options, perch_error *error);

/* A ratio means something only if both counts cover the same cgroup, privilege levels and cores. */
bool columns_cover_the_same(const struct sheet_column *a, const struct sheet_column *b);

struct metric metric_of(const struct sheet *sheet, const struct sheet_row *row, size_t index);
