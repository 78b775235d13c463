/* Made-up addresses for real ones. A zeroed remap is empty. */
#pragma once

#include "base/map.h"
#include "base/vec.h"

enum { KERNEL_PID = -1 };

struct remapped_range {
    uint64_t start, length;
    uint64_t new_start;
};

struct remapped_space {
    VEC(struct remapped_range) ranges; /* all that it ever had; a later one hides an earlier */
    struct map by_page;                /* a cache: the position of the page's range, plus one */
    uint64_t end;                      /* of the made-up addresses */
};

struct remap {
    struct map spaces;        /* by pid */
    struct map unknown_pages; /* numbers the pages that lie in no mapping */
    bool out_of_memory;       /* it sticks, and the results are then 0 */
};

/* Notes a mapping, and returns its made-up start. */
uint64_t remap_mapping(struct remap *remap, int32_t pid, uint64_t start, uint64_t length);

void remap_fork(struct remap *remap, int32_t parent_pid, int32_t pid);

/* 0 stays 0. An address in no mapping of the process or the kernel gets the top bit, and keeps only
 * its place within its page. */
uint64_t remap_address(struct remap *remap, int32_t pid, uint64_t address);

/* Calls `visit` with every piece of a range that was given made-up addresses, and their start. */
void remap_each_piece(const struct remap *remap, int32_t pid, uint64_t start, uint64_t end,
                      void (*visit)(void *context, struct remapped_range piece), void *context);

void remap_free(struct remap *remap);
