/* Generic events on a machine with several kinds of core. */
#pragma once

#include "events/pmu.h"

/* Aims a generic hardware, cache or raw event at one kind of core. */
int aim_at_core(perch_events *events, struct event_spec *spec, const struct pmu *core,
                perch_error *error);
