/* Interned strings: equal text gives the same pointer, which lasts as long as the pool.
 * A zeroed pool is empty. */
#pragma once

#include "base/arena.h"
#include "base/map.h"

struct pool {
    struct arena arena;
    struct map by_hash;
    uint32_t count;
};

/* Stands just before each string's text. */
struct pool_header {
    uint32_t id, length;
};

/* Both return NULL when memory runs out. */
const char *pool_intern(struct pool *pool, const char *text, size_t length);
const char *pool_text(struct pool *pool, const char *text);

static inline size_t pool_length(const char *pooled) {
    return ((const struct pool_header *)pooled - 1)->length;
}

/* Strings are numbered from 0 in the order of their arrival. */
static inline uint32_t pool_id(const char *pooled) {
    return ((const struct pool_header *)pooled - 1)->id;
}

void pool_free(struct pool *pool);
