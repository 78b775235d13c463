/* The names of functions, qualified by the namespaces, classes and functions around them. */
#pragma once

#include "dwarf/functions.h"

/* The name of the function that is called. It is in dwarf->strings, or is NULL. */
const char *unit_call_name(struct unit *unit, struct inline_call *call);
