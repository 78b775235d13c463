/* A file's bytes as they were when it was opened, in memory of our own.
 *
 * Each block is read when it is first asked for, so a huge or sparse file costs only what is used.
 * A block counts only if the file proves unchanged after the read. Once a read has failed, all do.
 * Any thread may use it.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/held_file.h"

struct snapshot {
    uint8_t *bytes; /* as many as the file has; only those that were loaded mean anything */
    size_t size;
    _Atomic(uint8_t) *is_loaded; /* for each block */
    atomic_size_t loaded_size;
    const uint8_t *view; /* the file itself, mapped; or NULL */
    atomic_int failure;  /* -ESTALE if the file has changed */

    pthread_mutex_t lock; /* guards the rest */
    struct held_file file;
    struct stat status;   /* at the last look */
    uint64_t fingerprint; /* of both ends, where the headers are */
    bool has_identity;    /* those also tell its content, so a newer time alone is no change */
    int fd;               /* of the caller who is opening it, or -1 */
    int kept;             /* our own, while many blocks are read, or -1 */
    unsigned visits;
};

/* Reads through `fd` until the caller sets the member to -1. -EFBIG if there is no room for it. */
int snapshot_open(int fd, const char *path, struct snapshot **result);
void snapshot_free(struct snapshot *snapshot);

/* Sets `view` if it can, for a program that handles SIGBUS. Zeros follow it, so every string ends.
 */
void snapshot_map(struct snapshot *snapshot, int fd);

/* Whether all that has been read through the view holds. If not, the snapshot has failed. */
bool snapshot_confirm_view(struct snapshot *snapshot);

/* The range lies within the file. */
bool snapshot_load(struct snapshot *snapshot, size_t offset, size_t size);

/* The same into the caller's memory, for bytes that are needed once. */
bool snapshot_copy(struct snapshot *snapshot, size_t offset, size_t size, void *bytes);

/* The CRC-32 of the whole file, of which nothing is kept. */
bool snapshot_checksum(struct snapshot *snapshot, uint32_t *crc);

/* Whether the file is as it was, and whether its path also leads to it still. */
bool snapshot_is_current(struct snapshot *snapshot);
bool snapshot_is_in_place(struct snapshot *snapshot);

/* Closes the descriptor that it may have kept. */
void snapshot_rest(struct snapshot *snapshot);
