/* One table of a report, and its two ways of being written. */
#pragma once

#include <perch/report.h>

#include "profile/call_graph.h"
#include "views/report/columns.h"

struct report_table {
    const perch_report_options *options;
    const struct columns *columns;
    struct ranking ranking;
    struct call_graph graph; /* its ranking is NULL when none are shown */
};

bool report_table_shows(const struct report_table *table, const struct entry *entry);

/* A row of a hierarchy: the entries that agree with `entry` in the keys up to `level`. */
struct level_row {
    const struct entry *entry;
    size_t level;
    uint64_t samples, self;
};

typedef VEC(struct level_row) level_rows;

/* These return false when memory runs out. */
bool report_nest_rows(struct report_table *table, level_rows *rows);
bool report_write_chains(struct report_table *table, const struct entry *entry, struct out *out);
bool report_write_text(struct report_table *table, struct out *out);
bool report_write_json(struct report_table *table, struct json *json);

int report_write_header(const perch_input *input, int fd, perch_error *error);

/* Comment lines that say what is wrong with a poor profile, and what would help. */
void report_write_quality(const struct quality *quality, struct out *out);
