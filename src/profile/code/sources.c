#include "profile/code/sources.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/cursor.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/foreign_path.h"
#include "elf/image.h"
#include "profile/profile.h"

enum { MAX_SOURCE_SIZE = 64 << 20 };

static int open_for(uid_t author, const char *path) {
    return foreign_path_open(AT_FDCWD, path, &(struct behalf){.authors = {author}});
}

static int read_for(uid_t author, const char *path, struct out *source) {
    AUTO_CLOSE int fd = open_for(author, path);
    source->size = 0;
    int status = fd < 0 ? fd : file_read_all(fd, MAX_SOURCE_SIZE, source);
    if (status < 0)
        source->size = 0;
    return status;
}

/* Anybody can pass a program off as one that they can read. A private one's build id is a secret,
 * so a match shows that its owner built what was recorded. */
static uid_t builder_of(const struct profile_frame *frame) {
    const char *path = frame->key.binary;
    AUTO_CLOSE int for_all = open_for(ANYONE, path);
    AUTO_CLOSE int fd = for_all == -EPERM ? open_for(0, path) : -1;
    struct image *image;
    if (fd < 0 || image_open(fd, path, path, &image) < 0)
        return ANYONE;
    char digits[PERCH_BUILD_ID_TEXT_SIZE];
    perch_build_id_format(&image->build_id, digits);
    uid_t builder = *digits && text_starts_with(frame->build_id, digits) ? image->owner : ANYONE;
    image_free(image);
    return builder;
}

static uid_t author_of(const struct profile *profile, const char *file) {
    if (!profile)
        return ANYONE;
    vec_each (frame, &profile->frames)
        if (frame->key.file && text_equal(frame->key.file, file) && frame->key.binary &&
            frame->build_id)
            return builder_of(frame);
    return ANYONE;
}

/* Fails with -EPERM if only privileges would open it. docs/security.md has the rule. */
static int read_source(const struct profile *profile, const char *file, const char *folders,
                       struct out *source) {
    uid_t author = author_of(profile, file);
    for (struct span folder; *file && text_next_item(&folders, ':', &folder);) {
        for (const char *tail = file; tail; tail = strchr(tail + 1, '/')) {
            char path[PATH_MAX];
            int length =
                snprintf(path, sizeof path, "%.*s/%s", (int)folder.length, folder.start, tail);
            if (length < PATH_MAX && read_for(path_climbs(tail) ? author : 0, path, source) == 0)
                return 0;
        }
    }
    return read_for(author, file, source);
}

static bool load(struct source_file *file, const struct sources *sources) {
    int status = read_source(sources->profile, file->path, sources->folders, &file->text);
    file->is_readable = status == 0;
    file->is_private = status == -EPERM;
    if ((file->wide_encoding = wide_encoding(file->text.bytes, file->text.size))) {
        file->is_readable = false;
        return true;
    }
    struct cursor text = cursor_over(file->text.bytes, file->text.size, false);
    for (struct span line; cursor_line(&text, &line);)
        if (!vec_push(&file->lines, line))
            return false;
    return file->text.status == 0;
}

static void file_free(struct source_file *file) {
    vec_free(&file->lines);
    out_free(&file->text);
    free(file);
}

const struct source_file *sources_get(struct sources *sources, const char *path) {
    if (!(path = pool_text(&sources->paths, path)))
        return NULL;
    struct source_file *file = map_get_pointer(&sources->by_path, pool_id(path));
    if (file || !(file = calloc(1, sizeof *file)))
        return file;
    file->path = path;
    if (load(file, sources) && map_put_pointer(&sources->by_path, pool_id(path), file))
        return file;
    file_free(file);
    return NULL;
}

void sources_free(struct sources *sources) {
    size_t position = 0;
    for (struct source_file *file; (file = map_next_pointer(&sources->by_path, &position));)
        file_free(file);
    map_free(&sources->by_path);
    pool_free(&sources->paths);
}
