/* CPUs with several kinds of core have a PMU for each. One event is then opened once on each PMU,
 * and a recording lists these parts as events of their own: "cpu_core/cycles/P",
 * "cpu_atom/cycles/P".
 */
#pragma once

#include "base/text.h"
#include "records/event.h"

enum { WHOLE_NAME_SIZE = 256 };

/* Whether the event counts on the PMU of a kind of core, or is a generic one of the hardware. */
bool is_core_event(const perch_event *event);

/* Whether the two are the same event, or parts of one. */
bool same_whole_event(const perch_event *a, const perch_event *b);

/* The name that an event would have on a CPU with one kind of core, such as "cycles:P". It is the
 * event's own, or else written to `name`. */
const char *whole_event_name(const perch_event *event, char name[WHOLE_NAME_SIZE]);

/* Whether a user means this event by `wanted`. "cycles" also picks "cycles:u" and every part, and
 * "cpu_core/cycles/" picks "cpu_core/cycles/u". */
bool event_is_called(const perch_event *event, struct span wanted);
