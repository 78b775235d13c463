/* The names of one address, while they are gathered from the sources that a binary has. */
#pragma once

#include "base/pool.h"
#include "base/vec.h"

/* One function at an address. Its strings are NULL when they are not known. */
struct name_frame {
    const char *function; /* demangled and qualified, without parameters */
    const char *file;
    uint32_t line;
};

enum { NAME_INLINES = 1, NAME_LINES = 2, NAME_MANGLED = 4 };

struct lookup {
    unsigned wants;                /* NAME_* bits */
    struct pool *strings;          /* for names that nothing else keeps */
    VEC(struct name_frame) frames; /* innermost first */
    bool has_start;
    uint64_t function_start;
    const char *mangled; /* the outermost function's symbol, if that is not its name */
    bool out_of_memory;
};

static inline void lookup_add_frame(struct lookup *lookup, struct name_frame frame) {
    lookup->out_of_memory |= !vec_push(&lookup->frames, frame);
}

/* Names the outermost frame, and adds it if there is none yet. `name` lasts as long as the set, or
 * is NULL for want of memory. An empty one gives only the function's start. */
static inline void lookup_add_function(struct lookup *lookup, const char *name, uint64_t start) {
    lookup->has_start = true;
    lookup->function_start = start;
    if (!name)
        lookup->out_of_memory = true;
    else if (*name && lookup->frames.count)
        vec_last(&lookup->frames)->function = name;
    else if (*name)
        lookup_add_frame(lookup, (struct name_frame){name});
}
