/* Where binaries lie in one process, or in the kernel, at one moment. */
#pragma once

#include "binary/binary.h"

struct mapping {
    uint64_t start, end;
    uint64_t offset; /* of `start` in the binary */
    struct binary *binary;
    bool executable;
    uint8_t protection; /* PROT_* and MAP_*, as the record had them */
    uint32_t flags;
};

struct space {
    /* Of the addresses that two spaces with one id both map, they agree on which are code, and on
     * what that is. So the id can key a cache of the code at an ip. It is never 0. */
    uint32_t id;
    VEC(struct mapping) mappings; /* sorted and disjoint */
};

/* The index of the first mapping that ends after `ip`. */
static inline size_t space_search(const struct space *space, uint64_t ip) {
    size_t low = 0, high = space->mappings.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (space->mappings.items[middle].end <= ip)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static inline const struct mapping *space_find(const struct space *space, uint64_t ip) {
    size_t at = space_search(space, ip);
    bool found = at < space->mappings.count && space->mappings.items[at].start <= ip;
    return found ? &space->mappings.items[at] : NULL;
}

static inline uint64_t mapping_offset(const struct mapping *mapping, uint64_t ip) {
    return ip - mapping->start + mapping->offset;
}
