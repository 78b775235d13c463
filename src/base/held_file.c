#include "base/held_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>

#include "base/text.h"

/* A path through /proc/PID ends with the process, so the kernel's own is better if it is ours. */
static char *lasting_path(int fd, const char *path, const struct stat *status) {
    char own[PATH_MAX] = "";
    struct stat found;
    bool is_ours = text_starts_with(path, "/proc/") &&
                   readlink(descriptor_path(fd).text, own, sizeof own - 1) > 0 &&
                   stat(own, &found) == 0 && is_same_file(&found, status);
    return strdup(is_ours ? own : path);
}

int held_file_take(struct held_file *file, int fd, const char *path) {
    struct held_file taken = {.mapped_size = 1};
    if (fstat(fd, &taken.status) < 0)
        return -errno;
    taken.mapping = mmap(NULL, taken.mapped_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (taken.mapping == MAP_FAILED)
        return -errno;
    taken.path = lasting_path(fd, path, &taken.status);
    if (!taken.path) {
        held_file_release(&taken);
        return -ENOMEM;
    }
    *file = taken;
    return 0;
}

void held_file_release(struct held_file *file) {
    if (file->mapping)
        munmap(file->mapping, file->mapped_size);
    free(file->path);
    *file = (struct held_file){0};
}

bool held_file_look(const struct held_file *file, struct stat *status) {
    return file->mapping && stat(file->path, status) == 0 && is_same_file(status, &file->status);
}

/* The path may lead anywhere by now, but no other file can have the inode that is held. */
int held_file_visit(const struct held_file *file) {
    AUTO_CLOSE int place = open(file->path, O_PATH | O_CLOEXEC);
    struct stat found;
    if (place < 0 || fstat(place, &found) < 0 || !is_same_file(&found, &file->status))
        return -ENOENT;
    return file_reopen(place, AT_FDCWD, file->path);
}

static bool map_up_to(struct held_file *file, size_t size) {
    void *mapping = mremap(file->mapping, file->mapped_size, size, MREMAP_MAYMOVE);
    if (mapping == MAP_FAILED)
        return false;
    file->mapping = mapping;
    file->mapped_size = size;
    return true;
}

/* A write from a page that is not there fails, where a touch would raise a signal. Unlike
 * process_vm_readv, no sandbox refuses it. */
static ssize_t copy_through_pipe(char *to, const char *from, size_t size) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return -errno;
    AUTO_CLOSE int out = ends[0];
    AUTO_CLOSE int in = ends[1];
    size_t page = (size_t)getpagesize(), done = 0;
    while (done < size) {
        /* The kernel drops a page of the pipe that it could fill only in part. */
        size_t lead = (uintptr_t)(from + done) % page;
        ssize_t step = write(in, from + done, lead ? MIN(page - lead, size - done) : size - done);
        if (step < 0 && errno == EFAULT)
            break;
        if (step <= 0 || read(out, to + done, (size_t)step) != step)
            return -EIO;
        done += (size_t)step;
    }
    return (ssize_t)done;
}

ssize_t held_file_read(struct held_file *file, int visit, void *bytes, size_t size,
                       uint64_t offset) {
    if (visit >= 0)
        return file_read_at(visit, bytes, size, offset);
    if (!size || size > SIZE_MAX / 2 || offset > SIZE_MAX / 2 - size)
        return 0;
    if (!map_up_to(file, offset + size))
        return -errno;
    ssize_t copied = copy_through_pipe(bytes, (const char *)file->mapping + offset, size);
    map_up_to(file, 1); /* gives the pages back */
    return copied;
}
