/* Filling a profile. Strings are copied. Each function gives NO_ID or false when memory runs out,
 * and does the same when it is handed NO_ID for a frame, node or context. */
#pragma once

#include "profile/profile.h"

uint32_t profile_add_frame(struct profile *profile, struct profile_frame frame);

/* `parent` is NO_ID for an outermost frame. */
uint32_t profile_add_node(struct profile *profile, uint32_t parent, uint32_t frame);

uint32_t profile_add_event(struct profile *profile, struct profile_event event);
uint32_t profile_add_origin(struct profile *profile, const struct profile_origin *origin);
uint32_t profile_add_context(struct profile *profile, struct context_key key);

/* Also adds to the totals of the context's event. Returns the row. */
uint32_t profile_add_samples(struct profile *profile, struct row_key key, uint64_t samples,
                             uint64_t weight);

/* These add one input, with a single path, to an empty profile. */
int profile_read_recording(const perch_input *input, const struct profile_options *options,
                           struct profile *profile, perch_error *error);
int profile_read_folded(const perch_input *input, const struct profile_options *options,
                        struct cursor text, struct profile *profile, perch_error *error);
int profile_read_script(const perch_input *input, const struct profile_options *options,
                        struct cursor text, struct profile *profile, perch_error *error);

/* Whether a text is for the last of these. */
bool text_is_from_script(struct cursor text);
