/* The file that a recording is written to, and the names that it and its forerunners get. */
#pragma once

#include <limits.h>
#include <perch/common.h>
#include <stdatomic.h>

struct destination {
    int fd;
    bool is_pipe;             /* or anything else that is not a regular file: it has no names */
    char path[PATH_MAX];      /* as asked for, with links followed */
    char temporary[PATH_MAX]; /* a hidden name beside it, or "" once the file is named or kept */
};

/* Makes a file that only its owner can read. What is at `path` stays untouched. A FIFO's reader is
 * waited for until `gives_up` is set. */
int destination_open(struct destination *destination, const char *path, const atomic_bool *gives_up,
                     perch_error *error);

/* Deletes a file that still has its temporary name. */
void destination_close(struct destination *destination);

/* Gives the file its path. One that is there becomes PATH.old, or else part of the series. */
int destination_replace(struct destination *destination, bool joins_series, perch_error *error);

/* Names the file PATH.TIME. */
int destination_add_to_series(struct destination *destination, perch_error *error);

/* Names each file that a killed recorder left beside `path` PATH.TIME.cut, and so makes it part of
 * the series. Returns their number. */
size_t series_rescue(const char *path);

/* Deletes all of the series but the newest `kept` files. */
void series_prune(const char *path, size_t kept);

/* The same. If the disk still has no room for another file like those, the oldest goes now and not
 * only when that is finished. `kept` is not 0. */
void series_make_room(const char *path, size_t kept);
