/* The cost of each source line of one function. */
#pragma once

#include "profile/profile.h"

struct line_cost {
    const char *file; /* NULL when it is not known; equal paths are the same pointer */
    uint32_t number;
    uint64_t self, total; /* what was inlined counts as the line that called it */
};

struct function_lines {
    const struct profile *profile; /* of one event, with PROFILE_LINES */
    const char *function;          /* the profile's own string */

    /* The rest starts zeroed. */
    VEC(struct line_cost) lines; /* those with a cost, by file and number; an unknown one is last */
    uint64_t self, total;
    struct profile focused;
};

/* Fails with PERCH_NOT_FOUND if no line is known. The caller frees them even then. */
int function_lines_find(struct function_lines *lines, perch_error *error);
void function_lines_free(struct function_lines *lines);
