#include "base/vec.h"

void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size) {
    size_t larger = MAX(wanted, MAX(*capacity * 2, 8));
    void *grown = reallocarray(items, larger, item_size);
    if (!grown)
        return items;
    *capacity = larger;
    return grown;
}
