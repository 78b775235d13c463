#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

int file_open_regular(const char *path) {
    struct stat status;
    if (stat(path, &status) < 0)
        return -errno;
    if (!S_ISREG(status.st_mode))
        return -ENODEV;
    /* The flags and the second look are for a path that was swapped in between. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return -errno;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        return fd;
    close(fd);
    return -ENODEV;
}

struct descriptor_path descriptor_path(int fd) {
    struct descriptor_path path;
    snprintf(path.text, sizeof path.text, "/proc/thread-self/fd/%d", fd);
    return path;
}

int file_reopen(int place, int folder, const char *name) {
    enum { FLAGS = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY };
    struct stat wanted, found;
    if (fstat(place, &wanted) < 0)
        return -errno;
    if (!S_ISREG(wanted.st_mode))
        return -ENODEV;
    int fd = open(descriptor_path(place).text, FLAGS);
    if (fd < 0 && errno == ENOENT)
        fd = openat(folder, name, FLAGS);
    if (fd < 0)
        return -errno;
    if (fstat(fd, &found) == 0 && is_same_file(&wanted, &found))
        return fd;
    close(fd);
    return -ENOENT;
}

ssize_t file_read_at(int fd, void *bytes, size_t size, uint64_t offset) {
    size_t done = 0;
    for (ssize_t more = 1; more && done < size; done += (size_t)more) {
        more = TEMP_FAILURE_RETRY(
            pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done)));
        if (more < 0)
            return -errno;
    }
    return (ssize_t)done;
}

int file_read_all(int fd, size_t limit, struct out *content) {
    for (size_t start = content->size; content->size - start <= limit;) {
        char *room = out_room(content, 16 * 1024);
        if (!room)
            return content->status;
        ssize_t size = TEMP_FAILURE_RETRY(read(fd, room, content->capacity - content->size - 1));
        if (size <= 0)
            return size ? -errno : 0;
        content->size += (size_t)size;
    }
    return -EFBIG;
}

int file_read(const char *path, size_t limit, struct out *content) {
    AUTO_CLOSE int fd = file_open_regular(path);
    return fd < 0 ? fd : file_read_all(fd, limit, content);
}

int file_read_line(char *line, size_t size, const char *path_format, ...) {
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);

    line[0] = '\0';
    AUTO_CLOSE int fd = file_open_regular(path);
    if (fd < 0)
        return fd;
    ssize_t length = TEMP_FAILURE_RETRY(read(fd, line, size - 1));
    if (length < 0)
        return -errno;
    line[length] = '\0';
    line[strcspn(line, "\n")] = '\0';
    return 0;
}

int file_write_all(int fd, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
        if (written < 0)
            return -errno;
        done += (size_t)written;
    }
    return 0;
}
