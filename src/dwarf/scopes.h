/* The names of functions, qualified by the namespaces, classes and functions around them. */
#pragma once

#include "dwarf/unit.h"

/* For the entry of a function or an inlined call. The name is in dwarf->strings, or is NULL. */
const char *unit_function_name(struct unit *unit, uint64_t die_offset);
