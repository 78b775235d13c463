/* Which function a person means. */
#pragma once

#include "profile/profile.h"

/* Whether `name` stands for any function at all. */
bool function_is_known(const struct profile *profile, const char *name);

/* Gives the profile's own string for the one function that `name` stands for. If it fits several,
 * the listener hears them, hottest first, and the call fails. */
int function_find(const struct profile *profile, const char *name, const perch_listener *listener,
                  const char **label, perch_error *error);

enum { MAX_HOT_FUNCTIONS = 10 };

struct hot_functions {
    struct hot_function {
        const char *label; /* the profile's own string */
        uint64_t self;     /* with the code that was inlined there */
    } items[MAX_HOT_FUNCTIONS];
    size_t count;
};

/* The hottest come first. Returns false when memory runs out. */
bool function_list_hottest(const struct profile *profile, struct hot_functions *hottest);
