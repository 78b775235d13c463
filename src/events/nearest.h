/* The known names that are nearest to a misspelt one. */
#pragma once

#include <stddef.h>

enum { NEAREST_COUNT = 3, NEAREST_NAME_SIZE = 96 };

/* Set `wanted`, and leave the rest zero. */
struct nearest {
    const char *wanted;
    size_t count;
    struct near_name {
        char text[NEAREST_NAME_SIZE];
        size_t distance;
    } best[NEAREST_COUNT];
    char advice[NEAREST_COUNT * (NEAREST_NAME_SIZE + 8) + 32];
};

void nearest_offer(struct nearest *nearest, const char *name);

/* "; did you mean a or b?", or "" when nothing was near. */
const char *nearest_advice(struct nearest *nearest);
