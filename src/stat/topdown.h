/* The first level of the top-down method: what became of the pipeline's slots. */
#pragma once

#include "stat/metrics.h"

/* Appends the events that each kind of core offers for it. */
int topdown_add_events(perch_events *events, const perch_stat_options *options, perch_error *error);

/* The share that belongs on a column's line. It has no unit if the event is not one of those. */
struct metric topdown_share(const struct sheet *sheet, const struct sheet_row *row, size_t index);
