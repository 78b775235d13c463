/* Two profiles side by side, with their functions matched by name. */
#pragma once

#include "profile/noise.h"
#include "profile/profile.h"

struct function_change {
    const char *label;
    struct change change;
};

struct comparison {
    /* Its two events are OLD and NEW. It has one frame for each name, and no threads. */
    struct profile profile;
    const char *paths[SIDE_COUNT];
    struct noise_test test;
    struct change total;
    VEC(struct function_change) functions; /* those beyond noise first, each lot largest first */
    bool shares_moved;                     /* some function's share changed beyond noise */
};

/* Fills a zeroed comparison, which the caller frees even after a failure. With `children`, a
 * function's cost includes that of its callees. */
int comparison_load(const perch_input inputs[SIDE_COUNT], bool children, bool by_share,
                    struct comparison *comparison, perch_error *error);
void comparison_free(struct comparison *comparison);
