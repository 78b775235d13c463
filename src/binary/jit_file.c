#include "binary/jit_file.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "elf/peek.h"

int jit_file_hold(struct jit_file *file, const char *path, uid_t user) {
    AUTO_CLOSE int fd = file_open_regular(path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return fd < 0 ? fd : -errno;
    if (geteuid() == 0 && status.st_uid != 0 && status.st_uid != user)
        return -EPERM;
    if (file->mapping && file->inode == status.st_ino) {
        if ((uint64_t)status.st_size < file->position)
            file->position = 0;
        return 0;
    }
    void *mapping = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
    if (mapping == MAP_FAILED)
        return -errno;
    jit_file_release(file);
    *file = (struct jit_file){mapping, 1, status.st_ino};
    return 0;
}

void jit_file_release(struct jit_file *file) {
    if (file->mapping)
        munmap(file->mapping, file->mapped_size);
    *file = (struct jit_file){0};
}

static bool map_up_to(struct jit_file *file, size_t end) {
    if (end <= file->mapped_size)
        return true;
    size_t size = MAX(end, 2 * file->mapped_size);
    void *mapping = mremap(file->mapping, file->mapped_size, size, MREMAP_MAYMOVE);
    if (mapping == MAP_FAILED)
        return false;
    file->mapping = mapping;
    file->mapped_size = size;
    return true;
}

bool jit_file_read(struct jit_file *file, size_t size, struct out *content) {
    content->size = 0;
    if (!file->mapping || size > SIZE_MAX - file->position)
        return true;
    char *room = out_room(content, size);
    if (!room || !map_up_to(file, file->position + size))
        return false;
    ssize_t copied = peek(room, (const char *)file->mapping + file->position, size);
    content->size = (size_t)MAX(copied, 0);
    return true;
}
