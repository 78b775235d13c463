#pragma once

#include <perch/plan.h>

#include "events/events.h"

/* What a plan's file says besides its events. What it leaves out is 0 or NULL. */
struct plan_settings {
    const char *name, *model, *prefix, *manifest_path;
    uint64_t buffer_size, duration_ns;
    uint32_t iterations;
};

struct perch_plan {
    perch_plan_entry entries[PERCH_PLAN_MAX_EVENTS];
    perch_events *events; /* one for each entry, as it was named; its arena holds the strings */
    struct plan_settings settings;
};

/* In the order of the PERCH_PLAN_* bits. */
enum { PLAN_FLAG_COUNT = 5 };
extern const char *const plan_flag_names[PLAN_FLAG_COUNT];

enum plan_part {
    PLAN_SAMPLED = 1, /* events with a rate, and those that follow the timebase */
    PLAN_TALLIED = 2, /* the rest */
};

/* As perch_plan_events, for the events of some `parts` only. The list may be empty. */
int plan_events(const perch_plan *plan, unsigned parts, perch_events **events, perch_error *error);
