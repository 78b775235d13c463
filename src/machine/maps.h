/* Changing an address space. After a fork, parent and child share one until either changes it. */
#pragma once

#include "binary/space.h"

struct maps {
    struct space space;
    struct mapping *block; /* in which the space's mappings lie */
    uint32_t users;        /* processes */
    uint32_t readers;
    uint64_t code_digest; /* equal for two that have the same executable mappings */
};

/* Each of these takes the ids that it needs from `last_id`. They fail when memory runs out. */
struct maps *maps_new(uint32_t *last_id);
void maps_release(struct maps *maps);

/* Keeps the maps as they are now, for any thread to read. A change then goes to a copy. */
struct maps *maps_freeze(struct maps *maps);
void maps_thaw(struct maps *maps);

/* Adds a mapping in place of whatever it overlaps. *maps may become a copy. */
bool maps_insert(struct maps **maps, const struct mapping *added, uint32_t *last_id);
