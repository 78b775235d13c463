/* One record as its name, its fields and its meta, in the shape of LinuxTracepoints' perf-decode.
 */
#pragma once

#include "perfdata/header.h"
#include "tracepoint/members.h"

struct renderer {
    const perch_header *header; /* or NULL */
    unsigned style;             /* PERCH_STYLE_* */
    unsigned meta_keys;
};

/* `list` is as in perch_render_options. */
int renderer_choose_meta(struct renderer *renderer, const char *list, perch_error *error);

void render_record(const struct renderer *renderer, const perch_record *record,
                   perch_render_part part, struct out *out);
