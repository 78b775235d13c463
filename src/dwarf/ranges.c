#include "dwarf/ranges.h"

#include "base/sort.h"

bool ranges_add(struct ranges *ranges, uint64_t start, uint64_t end, size_t id) {
    return start >= end || vec_push(&ranges->all, (struct range){start, end, .id = id});
}

static inline bool is_in_order(const void *left, const void *right) {
    const struct range *a = left, *b = right;
    return a->start != b->start ? a->start < b->start : a->id <= b->id;
}

/* Among the first `count` ranges, the last one that ends after `address`, plus one; or 0. */
static size_t last_reaching(const struct range *items, size_t count, uint64_t address) {
    while (count && items[count - 1].end <= address)
        count = items[count - 1].outer;
    return count;
}

bool ranges_sort(struct ranges *ranges) {
    if (!vec_merge_sort(&ranges->all, is_in_order)) {
        ranges->all.count = 0;
        return false;
    }
    struct range *items = ranges->all.items;
    for (size_t i = 0; i < ranges->all.count; i++)
        items[i].outer = last_reaching(items, i, items[i].end);
    return true;
}

const struct range *ranges_find(const struct ranges *ranges, uint64_t address) {
    const struct range *items = ranges->all.items;
    size_t low = 0, high = ranges->all.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    size_t found = last_reaching(items, low, address);
    return found ? &items[found - 1] : NULL;
}
