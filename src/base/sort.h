/* A stable merge sort that makes use of the runs that are in order already. It is inline so that,
 * unlike in qsort, the size and the comparison are constants. */
#pragma once

#include "base/vec.h"

typedef bool sort_order(const void *earlier, const void *later); /* whether they may stay so */

/* Returns false, and changes nothing, when memory runs out. */
#define vec_merge_sort(vec, is_in_order)                                                           \
    merge_sort((vec)->items, (vec)->count, sizeof *(vec)->items, is_in_order)

static ALWAYS_INLINE const char *end_of_run(const char *at, const char *end, size_t size,
                                            sort_order *is_in_order) {
    if (at == end)
        return end;
    do
        at += size;
    while (at < end && is_in_order(at - size, at));
    return at;
}

/* Halves the number of runs. */
static ALWAYS_INLINE void merge_runs(const char *left, const char *end, char *merged, size_t size,
                                     sort_order *is_in_order) {
    while (left < end) {
        const char *middle = end_of_run(left, end, size, is_in_order), *right = middle;
        const char *stop = end_of_run(middle, end, size, is_in_order);
        for (; left < middle && right < stop; merged += size) {
            bool takes_left = is_in_order(left, right);
            memcpy(merged, takes_left ? left : right, size);
            left += takes_left ? size : 0;
            right += takes_left ? 0 : size;
        }
        merged = mempcpy(merged, left, (size_t)(middle - left));
        merged = mempcpy(merged, right, (size_t)(stop - right));
        left = stop;
    }
}

static ALWAYS_INLINE bool is_one_run(const char *items, size_t count, size_t size,
                                     sort_order *is_in_order) {
    return count < 2 ||
           end_of_run(items, items + count * size, size, is_in_order) == items + count * size;
}

/* `spare` has room for as many items. */
static ALWAYS_INLINE void merge_sort_with(void *items, void *spare, size_t count, size_t size,
                                          sort_order *is_in_order) {
    char *from = items, *to = spare;
    while (!is_one_run(from, count, size, is_in_order)) {
        merge_runs(from, from + count * size, to, size, is_in_order);
        char *merged = to;
        to = from;
        from = merged;
    }
    if (from != items)
        memcpy(items, from, count * size);
}

static ALWAYS_INLINE bool merge_sort(void *items, size_t count, size_t size,
                                     sort_order *is_in_order) {
    if (is_one_run(items, count, size, is_in_order))
        return true;
    AUTO_FREE void *spare = malloc(count * size);
    if (spare)
        merge_sort_with(items, spare, count, size, is_in_order);
    return spare;
}
