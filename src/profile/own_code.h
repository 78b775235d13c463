/* Telling the code that the user wrote from the libraries and runtimes that it calls. It goes by
 * the names and paths of functions, source files and binaries, so it is a guess. */
#pragma once

#include "profile/profile.h"

/* The binary that a frame lies in. */
enum code_place { IN_PROGRAM, IN_JIT, IN_LIBRARY, IN_KERNEL, IN_UNKNOWN, PLACE_COUNT };
enum code_place code_place_of(const struct frame_key *frame);

/* Both return false when memory runs out. */

/* Sets FRAME_OWN, alike for all frames of a function. It takes the likeliest kinds of code that
 * together are in a quarter of the weight: so a script if that shows, and else its interpreter. */
bool profile_mark_own_code(struct profile *profile);

/* Fills a zeroed profile with the frames that have FRAME_OWN, so that what they call counts for
 * them. Such code counts as a real function where it is inlined in a library's. */
bool profile_of_own_code(struct profile *own, const struct profile *profile);
