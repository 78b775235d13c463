/* The process that a binary was seen in, as far as finding its files goes: where its root is, and
 * what it may read. It is remembered, because some files are sought after the process has ended. */
#pragma once

#include <limits.h>

#include "base/foreign_path.h"

/* A zeroed one knows no process, and stands for our own root. */
struct origin {
    int32_t pid, inner_pid;
    struct rights rights;
    bool has_own_root; /* as in a container or a chroot; other mounts alone do not count */
    struct stat root;  /* zeroed if we may not look there */
};

/* Looks at the process as it is now. If that fails, as rights_of_process does, nothing changes. */
int origin_learn(struct origin *origin, int32_t pid);
void origin_free(struct origin *origin);

/* A path that leads us to an opened file. */
struct way {
    char text[PATH_MAX + sizeof "/proc/-2147483648/root/"];
};

/* These fail as foreign_path_open does, and fill in behalf.process themselves. */

/* Opens a path as the process would. */
int origin_open(const struct origin *origin, const char *path, struct behalf behalf,
                struct way *way);

/* Opens a path under a folder of ours, which is "" for our root, but with the process's rights. */
int origin_open_under(const struct origin *origin, const char *folder, const char *path,
                      struct behalf behalf, struct way *way);

/* What is left of a path of ours that leads into the process's root, or else NULL. */
const char *origin_inner_path(const struct origin *origin, const char *path);
