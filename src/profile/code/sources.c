#include "profile/code/sources.h"

#include <limits.h>
#include <stdio.h>

#include "base/cursor.h"
#include "base/encoding.h"
#include "base/file.h"

enum { MAX_SOURCE_SIZE = 64 << 20 };

static bool read_source_at(const char *path, struct out *source) {
    AUTO_CLOSE int fd = file_open_regular(path);
    if (fd >= 0 && file_read_all(fd, MAX_SOURCE_SIZE, source) == 0)
        return true;
    source->size = 0;
    return false;
}

static bool read_source(const char *file, const char *folders, struct out *source) {
    for (struct span folder; *file && text_next_item(&folders, ':', &folder);) {
        for (const char *tail = file; tail; tail = strchr(tail + 1, '/')) {
            char path[PATH_MAX];
            int length =
                snprintf(path, sizeof path, "%.*s/%s", (int)folder.length, folder.start, tail);
            if (length < PATH_MAX && read_source_at(path, source))
                return true;
        }
    }
    return read_source_at(file, source);
}

static bool load(struct source_file *file, const char *folders) {
    file->is_readable = read_source(file->path, folders, &file->text);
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
    if (load(file, sources->folders) && map_put_pointer(&sources->by_path, pool_id(path), file))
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
