/* The figure that `stat` derives from a count, such as instructions per cycle. */
#pragma once

#include "stat/sheet.h"

struct metric {
    const char *unit; /* NULL when there is no figure */
    double value;
    unsigned decimals;
    bool is_percent;
};

struct metric metric_of(const struct sheet *sheet, const struct sheet_row *row, size_t index);
