/* What the two forms of `perch latency` are written from. */
#pragma once

#include <perch/latency.h>

#include "analysis/latency.h"
#include "base/out.h"
#include "samples/samples.h"

struct latency_view {
    perch_latency_options options;
    perch_samples *samples;
    struct calls calls; /* a tag is a stack, or NO_ID */
    struct latency latency;
    struct out out;
};

int latency_write_text(struct latency_view *view, perch_error *error);
int latency_write_json(struct latency_view *view, perch_error *error);

static inline uint64_t count_apart(const struct latency_row *row) {
    return row->outcomes[CALL_NO_RETURN] + row->outcomes[CALL_NO_ENTRY] +
           row->outcomes[CALL_IN_DOUBT];
}

static inline bool stack_is_cut(const perch_samples *samples, uint32_t stack) {
    const struct stack_node *nodes = samples_stacks(samples, NULL);
    while (nodes[stack].key.parent != NO_ID)
        stack = nodes[stack].key.parent;
    return samples_is_cut_mark(samples, nodes[stack].key.location);
}
