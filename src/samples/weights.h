/* Which events count, and what each of their samples weighs. */
#pragma once

#include "analysis/intervals.h"
#include "base/table.h"
#include "samples/filter.h"
#include "tracepoint/selector.h"
#include "tracepoint/where.h"

struct event_rule {
    bool is_known, is_wanted;
    bool stands_for_time; /* it counts something else, but at a frequency */
};

struct counter_value {
    struct counter_key {
        uint64_t id, tid;
    } key;
    uint64_t value;
};

struct weights {
    const struct filter *filter;
    enum { BY_PERIOD, BY_SAMPLES, BY_FIELD } kind;
    struct selector field;
    struct where *where;
    bool are_fields_checked;
    VEC(struct event_rule) rules; /* by the event's index */
    TABLE(struct counter_value) last_values;
    VEC(perch_sample_counter) counters;
    struct intervals intervals;
};

/* The caller frees it even after a failure. */
int weights_init(struct weights *weights, const struct filter *filter, perch_error *error);
void weights_free(struct weights *weights);

/* Sets the sample's period, weight and counters. Returns 1, or 0 if its event or its fields keep
 * it out. It must see every sample, since counters are differences. */
int weights_apply(struct weights *weights, const perch_header *header, perch_sample *sample,
                  perch_error *error);

/* For the end of a recording: fails if an event that was asked for never appeared. */
int weights_check(const struct weights *weights, const perch_header *header, perch_error *error);

/* The unit of an event's weights, as a string that lasts as long as the input. */
const char *weights_unit(const struct weights *weights, const perch_event *event);
