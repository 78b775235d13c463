/* The letters after an event or a group, as in "cycles:upp". */
#pragma once

#include "events/syntax.h"

int apply_modifiers(struct parser *parser, struct event_spec *spec, struct word letters);

/* A group's modifiers add to those of each member. */
int apply_group_modifiers(struct parser *parser, struct event_spec *spec, struct word letters);
