/* Changes that make a profile's stacks those of the source code, or shorter. Each works in place,
 * and returns false when memory runs out. */
#pragma once

#include "profile/profile.h"

/* Writes the function of which a frame is a version: without a compiler's suffix (".cold",
 * ".part.0", ".isra.0", ".constprop.0"), a symbol's version ("@@GLIBC_2.34") or a JIT's tier. */
void write_function_name(const struct frame_key *frame, struct out *name);

/* Gives every frame that name. With PROFILE_OVERLOADS, the C++ functions that would then share one
 * in a binary get their parameters. */
bool profile_unify_functions(struct profile *profile);

/* Gives the cost of inlined code to the real function that holds it. */
bool profile_hide_inlines(struct profile *profile);

/* Keeps inlined code apart by the real function that holds it, which becomes its `holder`. */
bool profile_note_holders(struct profile *profile);

/* Takes out the rounds of a recursion that add no function to a stack: a;b;a;b;a;c becomes a;b;a;c.
 * Every self and total cost stays, and no call is made up. It compares frames, so in a profile
 * with lines only calls from the same line are one. */
bool profile_fold_recursion(struct profile *profile);

/* Keeps the innermost `depth` real functions of each stack, with what is inlined in them. */
bool profile_limit_depth(struct profile *profile, unsigned depth);

/* Drops the samples in code that has no name, and such frames from the callers of the others. */
bool profile_hide_unnamed(struct profile *profile);
