#include "base/table.h"

#include "base/pages.h"

bool table_grow_index(struct table_index *index) {
    if (index->capacity > UINT32_MAX / 2)
        return false;
    size_t capacity = index->capacity ? index->capacity * 2 : 16;
    struct table_slot *slots = calloc_present(capacity, sizeof *slots);
    if (!slots)
        return false;
    for (size_t i = 0; i < index->capacity; i++) {
        if (!index->slots[i].id_plus_one)
            continue;
        size_t at = index->slots[i].hash & (capacity - 1);
        while (slots[at].id_plus_one)
            at = (at + 1) & (capacity - 1);
        slots[at] = index->slots[i];
    }
    free(index->slots);
    *index = (struct table_index){slots, index->count, capacity};
    return true;
}

void table_clear_index(struct table_index *index) {
    if (index->count)
        memset(index->slots, 0, index->capacity * sizeof *index->slots);
    index->count = 0;
}
