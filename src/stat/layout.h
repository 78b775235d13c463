/* Printing the results of `stat` as perf does: as text, CSV or JSON Lines. */
#pragma once

#include "base/out.h"
#include "stat/sheet.h"

void stat_print_totals(struct out *out, const struct sheet *sheet);

/* `time_ns` counts from the start. */
void stat_print_interval(struct out *out, const struct sheet *sheet, uint64_t time_ns,
                         bool is_first);

/* As out_fixed, with a comma between thousands. */
void out_grouped(struct out *out, double value, size_t width, unsigned decimals);
