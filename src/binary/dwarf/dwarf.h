/* Inline frames and source lines from DWARF 2 to 5.
 *
 * A profile touches little of a program, so everything is read on first use: a section is inflated
 * when it is needed, a unit's functions are indexed when an address falls into it, and a function's
 * inlined calls when one falls into that.
 */
#pragma once

#include "binary/image.h"
#include "binary/lookup.h"

struct dwarf;

/* `image` has the debug sections of `binary`. NULL when memory runs out. */
struct dwarf *dwarf_new(struct binary *binary, const struct image *image);
void dwarf_free(struct dwarf *dwarf);

/* Adds the frames at `vaddr`, and sets function_start as a vaddr. The outermost frame may lack a
 * name. Every call for one `dwarf` has the same lookup->strings. */
void dwarf_name(struct dwarf *dwarf, uint64_t vaddr, struct lookup *lookup);
