/* The columns of a table in text, and the order of rows that they ask for. */
#pragma once

#include <perch/report.h>

#include "profile/ranking.h"

enum column_kind { COLUMN_SELF, COLUMN_TOTAL, COLUMN_SAMPLES, COLUMN_PERIOD, COLUMN_KEY };

struct columns {
    struct column {
        enum column_kind kind;
        size_t key; /* an index in the keys */
    } items[COLUMN_KEY + MAX_KEYS];
    size_t count;
};

/* Reads the options' `fields` and `sort`. */
int columns_parse(const perch_report_options *options, struct columns *columns, struct keys *keys,
                  perch_error *error);

bool columns_have(const struct columns *columns, enum column_kind kind);

/* By each column in turn: costs fall, and texts rise. */
void columns_sort(const struct columns *columns, struct ranking *ranking);
