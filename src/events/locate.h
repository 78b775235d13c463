/* From the name in a uprobe to its file. */
#pragma once

#include <limits.h>
#include <perch/common.h>

/* A name with a slash, or that of a file in the working folder, is a path. Any other is a library
 * such as "libc" or "libssl.so.3", sought as the loader would, or else a program in PATH. `path`
 * comes out absolute and without links. */
int locate_binary(const char *name, char path[PATH_MAX], perch_error *error);
