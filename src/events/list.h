/* Growing a list: add the parts of an event, end the event, and then put it in a group. */
#pragma once

#include "events/pmu.h"

/* What an event is before anything is said about it. */
struct event_spec spec_named(const char *name);

void spec_set_pmu(struct event_spec *spec, const struct pmu *pmu);

/* Adds a part of the event that events_end_event will end. */
int events_add_part(perch_events *events, const struct event_spec *part, perch_error *error);

/* The same, but on a hybrid CPU a generic event gets one part for each kind of core. */
int events_add_code(perch_events *events, const struct event_spec *code, perch_error *error);

int events_end_event(perch_events *events, perch_error *error);

/* Makes one group of the events from number `first` up to `end`. No later one is grouped yet. */
int events_make_group(perch_events *events, size_t first, size_t end, perch_error *error);

/* The number of the first event of the last group. The list is not empty. */
size_t events_last_group(const perch_events *events);

/* The number after the last event of the group that starts with number `first`. */
size_t events_group_end(const perch_events *events, size_t first);

/* Appends a group of another list, which must outlive this one. */
int events_borrow_group(perch_events *events, const perch_events *source, size_t first, size_t end,
                        perch_error *error);

/* Takes back the events from number `count` on, with any parts that have no event yet. */
void events_truncate(perch_events *events, size_t count);

/* The position in `parts` of the first part of an event, or else their number. */
size_t events_first_part(const perch_events *events, size_t index);
