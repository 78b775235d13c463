/* Finding files in sysfs and tracefs. */
#pragma once

#include <glob.h>
#include <stdbool.h>

#include "base/macros.h"

#define AUTO_PATHS CLEANUP(globfree)

/* Fills a zeroed `paths` with what matches below `root`, sorted. Only the pattern has wildcards.
 * Returns false when memory runs out. */
bool find_paths(glob_t *paths, const char *root, const char *pattern_format, ...) PRINTF_LIKE(3);
