/* Two profiles side by side, with their functions matched by name. */
#pragma once

#include "profile/noise.h"
#include "profile/profile.h"

struct function_change {
    const char *label;
    struct change change;
    const char *holder; /* of inlined code in `real_functions`; otherwise NULL */
};

typedef VEC(struct function_change) change_list;

struct comparison {
    /* Its two events are OLD and NEW. It has one frame for each name, and no threads. */
    struct profile profile;
    const char *paths[SIDE_COUNT];
    struct quality qualities[SIDE_COUNT];
    bool children;
    struct noise_test test;
    struct change total;
    change_list functions; /* those beyond noise first, each lot largest first */
    /* Likewise, but a function's cost has that of the code inlined in it, which follows it. */
    change_list real_functions;
    bool shares_moved; /* some function's share changed beyond noise */
};

/* Fills a zeroed comparison, which the caller frees even after a failure. With `children`, a
 * function's cost includes that of its callees. */
int comparison_load(const perch_input inputs[SIDE_COUNT], bool children, bool by_share,
                    struct comparison *comparison, perch_error *error);

/* The same for what was loaded from `input` with PROFILE_BOTH_SIDES. */
int comparison_of_counts(const perch_input *input, const struct profile *both, bool children,
                         bool by_share, struct comparison *comparison, perch_error *error);
void comparison_free(struct comparison *comparison);
