/* A file that a runtime goes on writing while it is read, and that may vanish with a container. */
#pragma once

#include "base/held_file.h"

struct jit_file {
    struct held_file held;
    size_t position;       /* the reader's: where its next read begins */
    bool is_written_once;  /* so other content is no longer read, where it else starts anew */
    bool has_lost_content; /* it is shorter than it was, or is no longer read */

    int visit;
    struct stat last_read;
    uint64_t most_size;
    uint64_t witness; /* a hash of the bytes before `position` */
};

static inline bool jit_file_is_held(const struct jit_file *file) {
    return file->held.mapping;
}

/* Holds the file that was opened by `path`. If it is not the one already held, `position` starts
 * anew. */
int jit_file_hold(struct jit_file *file, int fd, const char *path);
void jit_file_release(struct jit_file *file);

/* Reads stand between these two. If the first returns false there is nothing new, and no second. */
bool jit_file_begin(struct jit_file *file);
void jit_file_end(struct jit_file *file);

/* Puts in `content` up to `size` bytes from `position` on. Zeros may follow the end of a file that
 * has lost its name. Returns false when memory runs out. */
bool jit_file_read(struct jit_file *file, size_t size, struct out *content);

/* The same from any place, outside such a run. A file that was overwritten gives nothing. */
bool jit_file_read_at(struct jit_file *file, uint64_t offset, size_t size, struct out *content);
