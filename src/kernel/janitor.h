/* A process that takes a definition out of tracefs if ours is killed before it can. */
#pragma once

#include <sys/types.h>

/* A zeroed one does not run. */
struct janitor {
    pid_t pid;
    int fd; /* it waits until nobody has this open */
};

/* `line` is what to append to the file at `path`. Returns 0 or a negative errno. */
int janitor_start(struct janitor *janitor, const char *path, const char *line);

/* Does the job itself, and ends the process. */
void janitor_finish(struct janitor *janitor, const char *path, const char *line);

/* Returns 0 or a negative errno. */
int append_line(const char *path, const char *line);
