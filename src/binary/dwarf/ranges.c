#include "binary/dwarf/ranges.h"

bool ranges_add(struct ranges *ranges, uint64_t start, uint64_t end, size_t id) {
    return start >= end || vec_push(&ranges->all, (struct range){start, end, .id = id});
}

static int compare_ranges(const void *left, const void *right) {
    const struct range *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->id, b->id);
}

void ranges_sort(struct ranges *ranges) {
    vec_sort(&ranges->all, compare_ranges);
    uint64_t reach = 0;
    vec_each (range, &ranges->all)
        range->reach = reach = MAX(reach, range->end);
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
    for (size_t i = low; i-- && address < items[i].reach;)
        if (address < items[i].end)
            return &items[i];
    return NULL;
}
