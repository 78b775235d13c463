/* What becomes of damage in a recording: one warning, or with `strict` a failure. */
#pragma once

#include <perch/common.h>

struct damage {
    const char *name; /* of the recording */
    const perch_listener *listener;
    bool strict;
    bool found;
};

/* Takes a failure and its cause. Returns 0 if reading can go on, and else fills in `error`. */
int damage_report(struct damage *damage, const perch_error *cause, perch_error *error);
