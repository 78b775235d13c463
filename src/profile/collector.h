/* From samples to a profile: weights are summed by stack of addresses, and named afterwards. */
#pragma once

#include "profile/profile.h"

struct collector;

/* `samples` and `profile` outlive it, and nothing else adds to the profile meanwhile. `path` is its
 * origin's. NULL when memory runs out. */
struct collector *collector_new(perch_samples *samples, const char *path,
                                const struct profile_options *options, struct profile *profile);
void collector_free(struct collector *collector);

/* Takes the sample that was just delivered. */
int collector_add(struct collector *collector, const perch_sample *sample, perch_error *error);

/* Names what was taken since the last call, and adds it to the profile. Returns false when memory
 * runs out. */
bool collector_flush(struct collector *collector);
