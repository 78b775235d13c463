#include "base/map.h"

#include <stdlib.h>

#include "base/pages.h"

static bool grow(struct map *map) {
    struct map larger = {.count = map->count, .capacity = map->capacity ? map->capacity * 2 : 16};
    larger.entries = calloc_present(larger.capacity, sizeof *larger.entries);
    if (!larger.entries)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].value)
            *map_probe(&larger, map->entries[i].key) = map->entries[i];
    free(map->entries);
    *map = larger;
    return true;
}

bool map_put(struct map *map, uint64_t key, uint64_t value) {
    if (map->count * 2 >= map->capacity && !grow(map))
        return false;
    struct map_entry *entry = map_probe(map, key);
    map->count += !entry->value;
    *entry = (struct map_entry){key, value};
    return true;
}

void map_remove(struct map *map, uint64_t key) {
    if (!map_get(map, key))
        return;
    /* Entries that were pushed past the hole move back into it, so that probes still find them. */
    size_t mask = map->capacity - 1, hole = (size_t)(map_probe(map, key) - map->entries);
    for (size_t at = (hole + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
        size_t home = hash_word(0, map->entries[at].key) & mask;
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            map->entries[hole] = map->entries[at];
            hole = at;
        }
    }
    map->entries[hole].value = 0;
    map->count--;
}

void map_free(struct map *map) {
    free(map->entries);
    *map = (struct map){0};
}

void *map_next_pointer(const struct map *map, size_t *position) {
    while (*position < map->capacity)
        if (map->entries[(*position)++].value)
            return (void *)(uintptr_t)map->entries[*position - 1].value;
    return NULL;
}
