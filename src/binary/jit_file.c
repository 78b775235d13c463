#include "binary/jit_file.h"

#include <errno.h>

#include "base/hash.h"

enum { WITNESS_SIZE = 256 };

int jit_file_hold(struct jit_file *file, int fd, const char *path) {
    struct stat status;
    if (fstat(fd, &status) < 0)
        return -errno;
    bool is_held = jit_file_is_held(file);
    if (is_held && is_same_file(&status, &file->held.status)) {
        file->most_size = MAX(file->most_size, (uint64_t)status.st_size);
        return 0;
    }
    if (is_held && file->is_written_once)
        return 0;
    struct held_file held;
    int taken = held_file_take(&held, fd, path);
    if (taken < 0)
        return taken;
    held_file_release(&file->held);
    *file = (struct jit_file){held, .is_written_once = file->is_written_once,
                              .most_size = MAX(file->most_size, (uint64_t)status.st_size)};
    return 0;
}

void jit_file_release(struct jit_file *file) {
    held_file_release(&file->held);
    *file = (struct jit_file){0};
}

static uint64_t find_witness(struct jit_file *file) {
    uint8_t bytes[WITNESS_SIZE];
    size_t size = MIN(file->position, sizeof bytes);
    ssize_t found = held_file_read(&file->held, file->visit, bytes, size, file->position - size);
    return hash_bytes(bytes, (size_t)MAX(found, 0));
}

bool jit_file_begin(struct jit_file *file) {
    if (!jit_file_is_held(file) || (file->is_written_once && file->has_lost_content))
        return false;
    struct stat now;
    if (held_file_look(&file->held, &now)) {
        if (file->last_read.st_mode && !was_written(&file->last_read, &now))
            return false;
        file->last_read = now;
        file->most_size = MAX(file->most_size, (uint64_t)now.st_size);
        file->has_lost_content = (uint64_t)now.st_size < file->most_size;
    }
    file->visit = held_file_visit(&file->held);
    if (!file->position || find_witness(file) == file->witness)
        return true;
    if (!file->is_written_once) {
        file->position = 0;
        return true;
    }
    file->has_lost_content = true;
    close_descriptor(&file->visit);
    return false;
}

void jit_file_end(struct jit_file *file) {
    file->witness = find_witness(file);
    close_descriptor(&file->visit);
}

bool jit_file_read(struct jit_file *file, size_t size, struct out *content) {
    content->size = 0;
    char *room = out_room(content, size);
    ssize_t found =
        room ? held_file_read(&file->held, file->visit, room, size, file->position) : -ENOMEM;
    content->size = (size_t)MAX(found, 0);
    /* It is worth another try, even if the file stays as it is. */
    if (found < 0)
        file->last_read = (struct stat){0};
    return found != -ENOMEM;
}

bool jit_file_read_at(struct jit_file *file, uint64_t offset, size_t size, struct out *content) {
    content->size = 0;
    if (!jit_file_is_held(file))
        return true;
    char *room = out_room(content, size);
    file->visit = held_file_visit(&file->held);
    ssize_t found = room ? held_file_read(&file->held, file->visit, room, size, offset) : -ENOMEM;
    if (found > 0 && (!file->position || find_witness(file) == file->witness))
        content->size = (size_t)found;
    close_descriptor(&file->visit);
    return found != -ENOMEM;
}
