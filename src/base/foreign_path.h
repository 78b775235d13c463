/* Opening a path that somebody else may have chosen. docs/security.md has the rules. */
#pragma once

#include "base/rights.h"

enum { MAX_AUTHORS = 3 };

/* On whose behalf a path is opened. */
struct behalf {
    const struct rights *process; /* the one that it belongs to, or NULL */
    uid_t authors[MAX_AUTHORS];   /* who owns the files that led to it; root stands for none */
};

/* As file_open_regular, but no link or ".." leads out of the folder `root`; AT_FDCWD stands for our
 * own root. Fails with -EPERM if we might read the file, but not they. */
int foreign_path_open(int root, const char *path, const struct behalf *behalf);

/* The same for a link in /proc/PID to a file that the process has mapped. */
int foreign_link_open(const char *path, const struct rights *process);

/* Whether a path could leave the folder that it is appended to. */
bool path_climbs(const char *path);
