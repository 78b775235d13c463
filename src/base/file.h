/* Whole-file chores. Each returns a negative errno on failure, and the caller words the message. */
#pragma once

#include "base/out.h"

/* Opens for reading. Anything but a regular file gets -ENODEV without being opened, because a
 * path from a recording may name a FIFO or a device. */
int file_open_regular(const char *path);

/* Appends all that `fd` gives to `content`, which is in memory. -EFBIG past `limit` bytes. */
int file_read_all(int fd, size_t limit, struct out *content);
int file_read(const char *path, size_t limit, struct out *content);

/* The first line of a small file, as in /proc and /sys, without its line break. */
int file_read_line(char *line, size_t size, const char *path_format, ...) PRINTF_LIKE(3);

int file_write_all(int fd, const void *bytes, size_t size);
