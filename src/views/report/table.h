/* One table of a report, and its two ways of being written. */
#pragma once

#include <perch/report.h>

#include "profile/call_graph.h"

struct report_table {
    const perch_report_options *options;
    struct ranking ranking;
    struct call_graph graph; /* its ranking is NULL when none are shown */
};

bool report_table_shows(const struct report_table *table, const struct entry *entry);

/* Both return false when memory runs out. */
bool report_write_text(struct report_table *table, struct out *out);
bool report_write_json(struct report_table *table, struct json *json);

/* Comment lines that say what is wrong with a poor profile, and what would help. */
void report_write_quality(const struct quality *quality, struct out *out);
