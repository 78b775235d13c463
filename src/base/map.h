/* A hash map from a number to a non-zero number or a pointer. A zeroed map is empty. */
#pragma once

#include <stdbool.h>

#include "base/hash.h"

struct map_entry {
    uint64_t key, value; /* a value of 0 marks a free entry */
};

struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

/* Where `key` is, or would go. The map is not empty. */
static inline struct map_entry *map_probe(const struct map *map, uint64_t key) {
    size_t mask = map->capacity - 1, at = hash_word(0, key) & mask;
    while (map->entries[at].value && map->entries[at].key != key)
        at = (at + 1) & mask;
    return &map->entries[at];
}

/* 0 when there is no such key. */
static inline uint64_t map_get(const struct map *map, uint64_t key) {
    return map->count ? map_probe(map, key)->value : 0;
}

/* Adds or replaces. Returns false when memory runs out. */
bool map_put(struct map *map, uint64_t key, uint64_t value);
void map_remove(struct map *map, uint64_t key);
void map_free(struct map *map);

static inline void *map_get_pointer(const struct map *map, uint64_t key) {
    return (void *)(uintptr_t)map_get(map, key);
}

static inline bool map_put_pointer(struct map *map, uint64_t key, const void *pointer) {
    return map_put(map, key, (uintptr_t)pointer);
}

/* Visits the pointers in no particular order: start with *position at 0, and stop at NULL. */
void *map_next_pointer(const struct map *map, size_t *position);
