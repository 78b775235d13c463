/* Tracing data: the block in which a recording stores its tracepoints' formats. */
#pragma once

#include <perch/tracepoint.h>

#include "base/arena.h"
#include "base/map.h"
#include "base/out.h"
#include "base/vec.h"

enum { TRACING_PART_COUNT = PERCH_TRACING_COMMAND_LINES + 1 };

/* A zeroed one is empty. */
struct tracing {
    VEC(perch_format *) formats; /* owned */
    struct map by_id;
    const char *parts[TRACING_PART_COUNT]; /* or NULL */
    /* By address, from the printk part of each block. Its formats may be in use on another thread
     * when the next block comes. */
    VEC(struct map *) kernel_strings;
    struct arena arena;
};

/* Adds what a block holds, and keeps no pointer into it. A format that does not parse is passed
 * over with a note. After a failure, the formats before the damage are still there. */
int tracing_parse(struct tracing *tracing, const void *bytes, size_t size,
                  const perch_listener *listener, perch_error *error);

/* Takes over a format, and frees it if its id is already there or memory runs out. */
int tracing_add_format(struct tracing *tracing, perch_format *format, perch_error *error);

/* Copies a text, such as tracefs's events/header_page, events/header_event or printk_formats. */
int tracing_set_part(struct tracing *tracing, perch_tracing_part part, const char *text,
                     size_t size, perch_error *error);

/* Appends the block, unpadded, in the byte order of the formats. Failures stick to `out`. */
void tracing_write(const struct tracing *tracing, struct out *out);

void tracing_free(struct tracing *tracing);

/* `id` is a tracepoint attr's `config`. NULL when there is no such format. */
static inline const perch_format *tracing_find(const struct tracing *tracing, uint64_t id) {
    return map_get_pointer(&tracing->by_id, id);
}
