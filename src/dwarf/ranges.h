/* Finding which of many address ranges holds an address. A zeroed index is empty. */
#pragma once

#include "base/vec.h"

struct range {
    uint64_t start, end;
    size_t outer; /* the last earlier range that ends later, plus one; or 0 */
    size_t id;
};

struct ranges {
    VEC(struct range) all;
};

/* An empty range is dropped. Returns false when memory runs out. */
bool ranges_add(struct ranges *ranges, uint64_t start, uint64_t end, size_t id);

/* When memory runs out, it drops them all and returns false. */
bool ranges_sort(struct ranges *ranges);

/* Of several that hold it, the one that starts last, and then the one with the highest id. So if
 * ranges nest and outer ones have lower ids, this is the innermost. NULL when there is none. */
const struct range *ranges_find(const struct ranges *ranges, uint64_t address);
