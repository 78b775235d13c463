/* The cache of images. It keeps what was read for a binary (its files, symbols, debug information
 * and unwind tables) beyond the recording that first needed it, so that the files of a series,
 * merged inputs and both sides of a comparison load each binary once.
 *
 * An entry is found by the binary's identity, and lasts while any set refers to it. Any thread may
 * use the cache, and sets on different threads may share an entry.
 */
#pragma once

#include <stddef.h>

#include "base/macros.h"

struct image_cache;

/* NULL when memory runs out. It outlives every set that is given it. */
struct image_cache *image_cache_new(void);
void image_cache_free(struct image_cache *cache);

#define AUTO_CACHE CLEANUP(image_cache_cleanup)

static inline void image_cache_cleanup(struct image_cache **cache) {
    image_cache_free(*cache);
}

enum {
    MAX_IDLE_ROUNDS = 8,
    MAX_IDLE_ENTRIES = 256,
    MAX_IDLE_BYTES = 512 << 20,
};

/* Ends a round, such as one file of a series. Of the entries that no set refers to, the most
 * recently used stay, within the limits above. */
void image_cache_trim(struct image_cache *cache);

size_t image_cache_count(struct image_cache *cache);
