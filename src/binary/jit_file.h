/* A file that a runtime goes on writing while it is read, and that may vanish with a container. */
#pragma once

#include <sys/types.h>

#include "base/out.h"

/* It is held by a mapping, since a descriptor for each of a thousand processes is too many. */
struct jit_file {
    void *mapping; /* NULL until it is held */
    size_t mapped_size;
    uint64_t inode;
    size_t position; /* the reader's: where its next read begins */
};

/* Holds the file at `path`. If that is not the one already held, `position` starts anew. As root,
 * a file that neither root nor `user` owns is refused with -EPERM. */
int jit_file_hold(struct jit_file *file, const char *path, uid_t user);
void jit_file_release(struct jit_file *file);

/* Puts in `content` up to `size` bytes from `position` on. The file's size is not known, so zeros
 * may follow its end. Returns false when memory runs out. */
bool jit_file_read(struct jit_file *file, size_t size, struct out *content);
