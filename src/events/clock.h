/* cpu-clock in place of cycles, for machines that cannot sample those. */
#pragma once

#include "events/events.h"

/* Whether an event, which leads its group or follows `leader`, is cycles on any core and samples.
 */
bool samples_cycles(const struct event_spec *spec, const struct event_spec *leader);

/* Fills an empty list with the events of `source`, which must outlive it, but with cpu-clock
 * wherever samples_cycles holds. */
int events_replace_cycles(perch_events *events, const perch_events *source, bool user_only,
                          perch_error *error);
