/* What a picture of a profile is called. */
#pragma once

#include "base/text.h"
#include "profile/profile.h"

/* The title that is `given`, unless that is NULL. Then it is the command that was recorded, or else
 * the one program that has samples, or else the file. */
struct span title_of(const char *given, const struct profile *profile, bool with_arguments);
