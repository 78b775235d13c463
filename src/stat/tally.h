/* The events of a plan that are only counted: a table by CPU and event. */
#pragma once

#include <perch/counter.h>

#include "base/out.h"

/* With a workload, counting starts at its exec; without one, at once and for all tasks. */
int tally_open(const perch_events *events, perch_workload *workload, perch_counters **result,
               perch_error *error);

int tally_print(perch_counters *counters, struct out *out, perch_error *error);
