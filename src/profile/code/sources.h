/* Source files, each looked for once. */
#pragma once

#include "base/out.h"
#include "base/pool.h"
#include "base/text.h"
#include "base/vec.h"

struct source_file {
    const char *path; /* as it was compiled in */
    bool is_readable;
    bool is_private;           /* it is not read, though privileges would allow that */
    const char *wide_encoding; /* why it is not, or NULL */
    VEC(struct span) lines;
    struct out text;
};

struct sources {
    const char *folders; /* separated by colons, or NULL; each may stand for a path's start */
    const struct profile *profile; /* or NULL; its binaries may vouch for private files */

    /* The rest starts zeroed. */
    struct pool paths;
    struct map by_path;
};

/* It lasts as long as the sources. NULL when memory runs out. */
const struct source_file *sources_get(struct sources *sources, const char *path);
void sources_free(struct sources *sources);

/* Lines count from 1. One that the file lacks is empty. */
static inline struct span source_line(const struct source_file *file, uint64_t number) {
    return number - 1 < file->lines.count ? file->lines.items[number - 1] : (struct span){"", 0};
}
