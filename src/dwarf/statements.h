/* From a line of source to its code. */
#pragma once

#include "dwarf/dwarf.h"

struct line_start {
    uint64_t vaddr;
    uint64_t function; /* tells apart the functions and inlined calls of a unit */
};

struct line_search {
    const char *file; /* a path, or its last parts */
    uint32_t line;

    /* The rest starts zeroed. */
    VEC(struct line_start) found;
    const char *path;   /* a file that matches, or NULL */
    const char *rival;  /* another one, or NULL */
    uint32_t next_line; /* the first later one that has code, or 0 */
    struct pool strings;
};

/* As a debugger does, it takes the first statement of the line in each function and in each inlined
 * call. Returns false when memory runs out. */
bool dwarf_find_line(const struct image *image, struct dwarf_finder finder,
                     struct line_search *search);
void line_search_free(struct line_search *search);
