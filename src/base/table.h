/* A vector whose items are found by key: interning gives equal keys the same dense id.
 *
 * An item's first member is `key`. Keys are compared as bytes, so they must have no padding. A new
 * item is zero past its key. Items move as the table grows, so hold ids, not pointers.
 * vec_each works on a table, and a zeroed table is empty.
 */
#pragma once

#include "base/hash.h"
#include "base/vec.h"

/* No item: the key is absent, or memory ran out. */
#define NO_ID UINT32_MAX

struct table_slot {
    uint32_t hash;
    uint32_t id_plus_one;
};

struct table_index {
    struct table_slot *slots;
    size_t count, capacity;
};

#define TABLE(type)                                                                                \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
        struct table_index index;                                                                  \
    }

#define table_find(table, key_pointer)                                                             \
    ((table)->count ? table_probe(&(table)->index, (table)->items, sizeof *(table)->items,         \
                                  table_key(table, key_pointer), sizeof((table)->items->key))      \
                              ->id_plus_one -                                                      \
                          1                                                                        \
                    : NO_ID)

#define table_intern(table, key_pointer)                                                           \
    (vec_reserve(table, (table)->count + 1)                                                        \
         ? table_place(&(table)->index, (table)->items, &(table)->count, sizeof *(table)->items,   \
                       table_key(table, key_pointer), sizeof((table)->items->key))                 \
         : NO_ID)

/* For the nodes of a tree, whose key begins with the id of their `parent`. New nodes come as runs
 * from a parent to its child, and these need no hashing. table_find does not know them. */
#define table_intern_child(table, key_pointer)                                                     \
    (vec_reserve(table, (table)->count + 1)                                                        \
         ? table_place_child(&(table)->index, (table)->items, &(table)->count,                     \
                             sizeof *(table)->items, table_key(table, key_pointer),                \
                             sizeof((table)->items->key), (key_pointer)->parent + 1)               \
         : NO_ID)

/* These start to fetch what a search for the key will look at: the first two what it needs first,
 * and the third, some time later, the item that this points to. */
#define table_prefetch(table, key_pointer)                                                         \
    table_fetch_slot(&(table)->index, table_key(table, key_pointer), sizeof((table)->items->key))
#define table_prefetch_child(table, key_pointer)                                                   \
    (table_prefetch(table, key_pointer),                                                           \
     prefetch(&(table)->items[(uint32_t)((key_pointer)->parent + 1)]))
#define table_prefetch_item(table, key_pointer)                                                    \
    table_fetch_item(&(table)->index, (table)->items, sizeof *(table)->items,                      \
                     table_key(table, key_pointer), sizeof((table)->items->key))

/* Empties it, and keeps its room. */
#define table_clear(table) (table_clear_index(&(table)->index), (void)((table)->count = 0))

#define table_free(table) (free((table)->index.slots), vec_free(table))

/* What follows serves the macros. It is inline so that sizes are constants where it runs. */

/* The conditional has the compiler check the key's type. */
#define table_key(table, key_pointer) (1 ? (key_pointer) : &(table)->items->key)

bool table_grow_index(struct table_index *index);
void table_clear_index(struct table_index *index);

static ALWAYS_INLINE void table_fetch_slot(const struct table_index *index, const void *key,
                                           size_t key_size) {
    if (index->capacity)
        prefetch(&index->slots[hash_bytes(key, key_size) & (index->capacity - 1)]);
}

static ALWAYS_INLINE void table_fetch_item(const struct table_index *index, const void *items,
                                           size_t item_size, const void *key, size_t key_size) {
    uint32_t id_plus_one =
        index->capacity
            ? index->slots[hash_bytes(key, key_size) & (index->capacity - 1)].id_plus_one
            : 0;
    if (id_plus_one)
        prefetch((const char *)items + (id_plus_one - 1) * item_size);
}

static ALWAYS_INLINE struct table_slot *table_probe(const struct table_index *index,
                                                    const void *items, size_t item_size,
                                                    const void *key, size_t key_size) {
    uint32_t hash = (uint32_t)hash_bytes(key, key_size);
    for (size_t at = hash;; at++) {
        struct table_slot *slot = &index->slots[at & (index->capacity - 1)];
        if (!slot->id_plus_one ||
            (slot->hash == hash &&
             memcmp((const char *)items + (slot->id_plus_one - 1) * item_size, key, key_size) == 0))
            return slot;
    }
}

static inline uint32_t table_append(void *items, size_t *count, size_t item_size, const void *key,
                                    size_t key_size) {
    char *item = (char *)items + *count * item_size;
    memcpy(item, key, key_size);
    memset(item + key_size, 0, item_size - key_size);
    return (uint32_t)(*count)++;
}

static ALWAYS_INLINE uint32_t table_place(struct table_index *index, void *items, size_t *count,
                                          size_t item_size, const void *key, size_t key_size) {
    if (index->count * 3 >= index->capacity * 2 && !table_grow_index(index))
        return NO_ID;
    struct table_slot *slot = table_probe(index, items, item_size, key, key_size);
    if (!slot->id_plus_one) {
        *slot = (struct table_slot){(uint32_t)hash_bytes(key, key_size),
                                    table_append(items, count, item_size, key, key_size) + 1};
        index->count++;
    }
    return slot->id_plus_one - 1;
}

static ALWAYS_INLINE uint32_t table_place_child(struct table_index *index, void *items,
                                                size_t *count, size_t item_size, const void *key,
                                                size_t key_size, uint32_t after_parent) {
    if (*count >= NO_ID - 1)
        return NO_ID;
    if (after_parent == *count)
        return table_append(items, count, item_size, key, key_size);
    if (memcmp((const char *)items + after_parent * item_size, key, key_size) == 0)
        return after_parent;
    return table_place(index, items, count, item_size, key, key_size);
}
