/* Inline frames and source lines from DWARF 2 to 5.
 *
 * A profile touches little of a program, so everything is read on first use: a section is inflated
 * when it is needed, a unit's functions are indexed when an address falls into it, and a function's
 * inlined calls when one falls into that.
 */
#pragma once

#include "dwarf/lookup.h"
#include "elf/image.h"

struct dwarf;

/* A function as the linker knew it. */
struct linked_symbol {
    const char *name; /* NULL if there is none */
    uint64_t start, end;
};

/* Finds the other files that debug information may lie in. Each function gives what
 * outlives the `dwarf`, or NULL. */
struct dwarf_finder {
    void *context;
    /* The file into which dwz moved what `image` shares with others. */
    const struct image *(*shared)(void *context, const struct image *image);
    /* The .dwp package of the split units. */
    const struct image *(*package)(void *context);
    /* The .dwo file of one split unit, which was compiled in `folder`. */
    const struct image *(*split)(void *context, const char *folder, const char *name);
    /* Not a file, but the function at `vaddr`, for .debug_names. It may be NULL. */
    struct linked_symbol (*symbol)(void *context, uint64_t vaddr);
};

/* `image` has the debug sections. NULL when memory runs out. */
struct dwarf *dwarf_new(const struct image *image);
void dwarf_free(struct dwarf *dwarf);

/* Adds the frames at `vaddr`, and sets function_start as a vaddr. The outermost frame may lack a
 * name. Every call for one `dwarf` has the same lookup->strings. */
void dwarf_name(struct dwarf *dwarf, uint64_t vaddr, struct dwarf_finder finder,
                struct lookup *lookup);

/* Reads what the names at these addresses need, on up to `jobs` threads, if that is much.
 * `strings` are those of the lookups. */
void dwarf_prepare(struct dwarf *dwarf, const uint64_t *vaddrs, size_t count,
                   struct dwarf_finder finder, struct pool *strings, unsigned jobs);

/* Whether any lookup has met damage, and so lost frames or lines. */
bool dwarf_is_damaged(const struct dwarf *dwarf);
