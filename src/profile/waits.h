/* Reading a profile of wall time for why threads wait.
 *
 * Load it with PROFILE_WAITS and PROFILE_THREADS. Each context then has the `wait` reason of its
 * samples, and where they are known the `lock` and the `waker`. With PROFILE_WAKER_STACKS, a stack
 * whose waker was seen goes on with the frame WOKEN_BY_MARK, and then with the waker's own.
 * All of these return false when memory runs out. */
#pragma once

#include "profile/profile.h"

struct idle_threads {
    struct profile profile;
    size_t count, of_count; /* the latter includes the others */
};

/* Moves the threads that only waited for work into a zeroed `idle`, unless that is all of them. */
bool profile_set_idle_apart(struct profile *profile, struct idle_threads *idle);

/* Ends each stack at the program's function that asked for the wait, or that ran. With
 * `shows_wakers`, that function's callers give way to the stack of the waker. */
bool profile_blame_waits(struct profile *profile, bool shows_wakers);

/* Keeps only the samples of waits, of sleeps, or of sleeps on a futex. */
enum wait_choice { ALL_WAITS, ALL_SLEEPS, FUTEX_SLEEPS };
bool profile_choose_waits(struct profile *profile, enum wait_choice choice);

bool profile_has_waits(const struct profile *profile);
