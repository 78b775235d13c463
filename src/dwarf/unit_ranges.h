/* Which unit describes an address. */
#pragma once

#include "dwarf/unit.h"

/* Lists the units of the main file, and reads the tables of their ranges. */
void dwarf_index_units(struct dwarf *dwarf);

/* The unit has its root read. NULL if there is none. */
struct unit *dwarf_unit_of(struct dwarf *dwarf, uint64_t vaddr);
