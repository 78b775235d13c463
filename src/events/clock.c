#include "events/clock.h"

#include "events/list.h"

bool samples_cycles(const struct event_spec *spec, const struct event_spec *leader) {
    uint64_t config = spec->attr.config & (spec->names_pmu ? UINT64_MAX : PERF_HW_EVENT_MASK);
    return spec->attr.type == PERF_TYPE_HARDWARE && config == PERF_COUNT_HW_CPU_CYCLES &&
           !spec->never_samples && (spec->index == leader->index || !leader->samples_group);
}

static struct event_spec as_clock(struct event_spec spec, bool user_only) {
    if (spec.has_privilege)
        user_only = spec.attr.flags & ATTR_EXCLUDE_KERNEL;
    if (!spec.is_renamed)
        spec.name = user_only ? "cpu-clock:u" : "cpu-clock";
    spec.attr.type = PERF_TYPE_SOFTWARE;
    spec.attr.config = PERF_COUNT_SW_CPU_CLOCK;
    spec.attr.flags &= ~ATTR_PRECISE_MASK;
    spec.pmu = spec.cpus = NULL;
    spec.is_core = false;
    return spec;
}

static int add_event(perch_events *events, const perch_events *source, size_t index, bool user_only,
                     perch_error *error) {
    const struct event_spec *parts = source->parts.items;
    size_t first = events_first_part(source, index), end = events_first_part(source, index + 1);
    int status = 0;
    if (samples_cycles(&parts[first], &parts[parts[first].leader])) {
        const struct event_spec clock = as_clock(parts[first], user_only);
        status = events_add_part(events, &clock, error);
    } else {
        for (size_t i = first; status == 0 && i < end; i++)
            status = events_add_part(events, &parts[i], error);
    }
    return status < 0 ? status : events_end_event(events, error);
}

int events_replace_cycles(perch_events *events, const perch_events *source, bool user_only,
                          perch_error *error) {
    int status = 0;
    for (size_t first = 0, end; status == 0 && first < source->names.count; first = end) {
        end = events_group_end(source, first);
        for (size_t i = first; status == 0 && i < end; i++)
            status = add_event(events, source, i, user_only, error);
        if (status == 0)
            status = events_make_group(events, first, end, error);
    }
    return status;
}
