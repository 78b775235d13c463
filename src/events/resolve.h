/* Finding out what a written event means on this machine. */
#pragma once

#include "events/syntax.h"

/* Adds the event, or one for each match of a wildcard, but ends no group. */
int resolve_event(struct parser *parser, const struct written_event *event);
