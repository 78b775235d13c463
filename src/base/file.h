/* Whole-file chores. Each returns a negative errno on failure, and the caller words the message. */
#pragma once

#include <sys/stat.h>

#include "base/out.h"

/* Opens for reading. Anything but a regular file gets -ENODEV without being opened, because a
 * path from a recording may name a FIFO or a device. */
int file_open_regular(const char *path);

/* The same for the file that `place` stands for, which was opened with O_PATH as `name` in
 * `folder`. The name is used only where /proc is missing. */
int file_reopen(int place, int folder, const char *name);

/* Gives the number of bytes, which is less than `size` only at the end of the file. */
ssize_t file_read_at(int fd, void *bytes, size_t size, uint64_t offset);

static inline bool is_same_file(const struct stat *a, const struct stat *b) {
    return a->st_ino == b->st_ino && a->st_dev == b->st_dev;
}

static inline bool is_same_time(struct timespec a, struct timespec b) {
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/* Of two looks at one file. A write sets the time first, so a look after a read cannot miss it. */
static inline bool was_written(const struct stat *before, const struct stat *after) {
    return before->st_size != after->st_size || !is_same_time(before->st_mtim, after->st_mtim);
}

/* A path that leads to an open file, for the calls that take no descriptor. */
struct descriptor_path {
    char text[sizeof "/proc/thread-self/fd/-2147483648"];
};
struct descriptor_path descriptor_path(int fd);

/* Appends all that `fd` gives to `content`, which is in memory. -EFBIG past `limit` bytes. */
int file_read_all(int fd, size_t limit, struct out *content);
int file_read(const char *path, size_t limit, struct out *content);

/* The first line of a small file, as in /proc and /sys, without its line break. */
int file_read_line(char *line, size_t size, const char *path_format, ...) PRINTF_LIKE(3);

int file_write_all(int fd, const void *bytes, size_t size);

/* Where in CACHE_LINE spare bytes to start the copy of what is at `offset` of a file. Some CPUs
 * copy five times more slowly to a place that is just a few bytes further into its page. */
static inline uint8_t *aligned_as(void *memory, uint64_t offset) {
    return (uint8_t *)memory + (offset - (uintptr_t)memory) % CACHE_LINE;
}
