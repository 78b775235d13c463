/* The terms between an event's slashes, as in "cpu/event=0x3c,period=1000/". */
#pragma once

#include "events/pmu.h"
#include "events/syntax.h"

/* Without a PMU, only the terms that every event has are known. */
int apply_terms(struct parser *parser, struct event_spec *spec, const struct pmu *pmu,
                struct terms terms);

/* Applies an alias, and then the user's `terms`, which may fill in what it leaves open. */
int apply_alias(struct parser *parser, struct event_spec *spec, const struct pmu *pmu,
                const struct alias *alias, struct terms terms);
