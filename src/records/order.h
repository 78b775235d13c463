/* Puts records in time order. It knows nothing of files or rings, and never looks at a record.
 *
 * Each CPU's records arrive in order, so what waits is a few sorted runs, which are merged. Equal
 * times keep their order of arrival. A zeroed order is empty.
 */
#pragma once

#include "base/vec.h"

struct order_entry {
    uint64_t time;
    const void *item; /* the caller's, as is the tag */
    uint64_t tag;
};

struct order {
    VEC(struct order_entry) entries, spare;
    size_t next, released; /* the entries between these two are ready to be taken */
    uint64_t newest, newest_of_last_round;
};

/* Returns false when memory runs out. Nothing else here can fail. */
bool order_add(struct order *order, uint64_t time, const void *item, uint64_t tag);

/* Releases the entries up to `time`. UINT64_MAX releases all: that ends a recording, and is the
 * only release for one without rounds. */
void order_release(struct order *order, uint64_t time);

/* Says that every buffer has been read once more. A record can be late by one round at most, so
 * this releases the entries up to the newest time of the round before. */
void order_end_round(struct order *order);

/* The oldest released entry, lent until the next call of any function here; NULL if none. */
static inline const struct order_entry *order_next(struct order *order) {
    enum { AHEAD = 8 }; /* an item has left the cache while it waited */
    if (order->next + AHEAD < order->released) {
        prefetch(order->entries.items[order->next + AHEAD].item);
        prefetch((const char *)order->entries.items[order->next + AHEAD].item + CACHE_LINE);
    }
    return order->next < order->released ? &order->entries.items[order->next++] : NULL;
}

/* The released entry that comes after `distance` others; NULL if none. */
static inline const struct order_entry *order_peek(const struct order *order, size_t distance) {
    return distance < order->released - order->next ? &order->entries.items[order->next + distance]
                                                    : NULL;
}

/* The time of the oldest entry that the last release held back; UINT64_MAX if none. */
static inline uint64_t order_oldest_held(const struct order *order) {
    bool holds_any = order->released < order->entries.count;
    return holds_any ? order->entries.items[order->released].time : UINT64_MAX;
}

/* How many entries have not been taken, released or not. */
static inline size_t order_waiting(const struct order *order) {
    return order->entries.count - order->next;
}

void order_free(struct order *order);
