/* A growing array. A zeroed one is empty. The macros evaluate their arguments more than once. */
#pragma once

#include <stdbool.h>

#include "base/macros.h"

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }

/* These three return false, and change nothing, when memory runs out. */
#define vec_reserve(vec, wanted)                                                                   \
    ((vec)->capacity >= (wanted) ||                                                                \
     ((vec)->items = vec_grow((vec)->items, &(vec)->capacity, wanted, sizeof *(vec)->items),       \
      (vec)->capacity >= (wanted)))
#define vec_push(vec, ...)                                                                         \
    (vec_reserve(vec, (vec)->count + 1) &&                                                         \
     ((vec)->items[(vec)->count] = (__VA_ARGS__), ++(vec)->count))
#define vec_append(vec, source, added)                                                             \
    ((added) == 0 ||                                                                               \
     (vec_reserve(vec, (vec)->count + (added)) &&                                                  \
      (memcpy((vec)->items + (vec)->count, source, (added) * sizeof *(vec)->items),                \
       (vec)->count += (added))))

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

/* Declares `item` as a pointer to each element in turn. */
#define vec_each(item, vec)                                                                        \
    for (__typeof__ (&*(vec)->items)(item) = (vec)->items;                                         \
         (item) && (item) < (vec)->items + (vec)->count; (item)++)

#define vec_sort(vec, compare)                                                                     \
    ((vec)->count > 1 ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)

#define vec_free(vec) (free((vec)->items), (void)memset(vec, 0, sizeof *(vec)))

/* Marks a local vector to be freed when it goes out of scope. */
#define AUTO_VEC CLEANUP(free_pointer)

/* Returns the larger block, or the old one with `capacity` unchanged. */
void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);
