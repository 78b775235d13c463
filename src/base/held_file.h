/* A file of somebody else's that stays readable after it has lost its name.
 *
 * A descriptor for each of thousands of files would be too many, so a mapping holds it. That is
 * never touched, because a touch raises SIGBUS once the file has been cut. While a path leads to
 * the file it is opened again for each visit, and after that the kernel copies from the mapping.
 */
#pragma once

#include "base/file.h"

/* A zeroed one holds nothing. It serves one thread at a time. */
struct held_file {
    void *mapping;
    size_t mapped_size;
    char *path;
    struct stat status; /* as it was taken */
};

/* `fd` stays the caller's, and was opened by `path`. */
int held_file_take(struct held_file *file, int fd, const char *path);
void held_file_release(struct held_file *file);

/* False if no path is known to lead to the file now. */
bool held_file_look(const struct held_file *file, struct stat *status);

/* A descriptor for a run of reads, or a negative number, with which they work too. */
int held_file_visit(const struct held_file *file);

/* As file_read_at. Without a descriptor, zeros may follow the file's end. */
ssize_t held_file_read(struct held_file *file, int visit, void *bytes, size_t size,
                       uint64_t offset);
