#include "base/pool.h"

const char *pool_intern(struct pool *pool, const char *text, size_t length) {
    if (length >= UINT32_MAX)
        return NULL;
    uint64_t hash = hash_bytes(text, length);
    /* Different strings with one hash take consecutive keys. */
    for (const char *known; (known = map_get_pointer(&pool->by_hash, hash)); hash++)
        if (pool_length(known) == length && memcmp(known, text, length) == 0)
            return known;

    struct pool_header *header = arena_alloc(&pool->arena, 1, sizeof *header + length + 1);
    if (!header || !map_put_pointer(&pool->by_hash, hash, header + 1))
        return NULL;
    *header = (struct pool_header){pool->count++, (uint32_t)length};
    return memcpy(header + 1, text, length);
}

const char *pool_text(struct pool *pool, const char *text) {
    return pool_intern(pool, text, strlen(text));
}

void pool_free(struct pool *pool) {
    arena_free(&pool->arena);
    map_free(&pool->by_hash);
    pool->count = 0;
}
