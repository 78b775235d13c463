/* .debug_names: from a function's symbol to its entry, without a walk through its unit.
 *
 * What it says is only a hint. Whoever asks checks the entry, and walks the unit if none fits.
 */
#pragma once

#include "dwarf/unit.h"

/* Tells each unit of the main file where its table is. */
void dwarf_find_name_indexes(struct dwarf *dwarf);

/* Gives the offsets of the functions under the first name that hashes as `symbol` does, up to
 * `most` of them, and returns how many. They count from the start of the unit, or of its split unit
 * if it has one. It changes nothing, so any thread may ask. */
size_t name_index_find(const struct unit *unit, const char *symbol, uint64_t *offsets, size_t most);
