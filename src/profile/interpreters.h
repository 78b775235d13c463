/* Leaving out the native frames by which a runtime runs Python, Java or JavaScript. */
#pragma once

#include "profile/profile.h"

/* Gives their cost to the managed frames that they serve. A stack without a managed frame, such as
 * a collector's or a compiler's, stays as it is. Returns false when memory runs out. */
bool profile_hide_interpreters(struct profile *profile);

/* Gives those frames FRAME_INTERPRETER instead, for a view that can show and hide them. */
bool profile_mark_interpreters(struct profile *profile);

/* Whether it is a function in one of those languages, and no stub or mark. */
static inline bool is_managed_function(const struct frame_key *frame) {
    return frame->flags & FRAME_MANAGED && frame->label[0] != '[';
}
