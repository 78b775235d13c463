#include "rewrite/remap.h"

enum { PAGE_SHIFT = 12, PAGE_BYTES = 1 << PAGE_SHIFT };

#define UNKNOWN_BASE (UINT64_C(1) << 63)

static struct remapped_space *find_space(const struct remap *remap, int32_t pid) {
    return map_get_pointer(&remap->spaces, (uint32_t)pid);
}

static void space_free(struct remapped_space *space) {
    if (!space)
        return;
    vec_free(&space->ranges);
    map_free(&space->by_page);
    free(space);
}

static struct remapped_space *make_space(struct remap *remap, int32_t pid) {
    struct remapped_space *space = find_space(remap, pid);
    if (space)
        return space;
    space = calloc(1, sizeof *space);
    if (!space || !map_put_pointer(&remap->spaces, (uint32_t)pid, space)) {
        free(space);
        remap->out_of_memory = true;
        return NULL;
    }
    /* A process stays clear of the kernel, and of address 0, which means none. */
    const struct remapped_space *kernel = find_space(remap, KERNEL_PID);
    if (pid != KERNEL_PID)
        space->end = kernel && kernel->end && kernel->end < UNKNOWN_BASE ? kernel->end : PAGE_BYTES;
    return space;
}

static bool holds(const struct remapped_range *range, uint64_t address) {
    return address >= range->start && address - range->start < range->length;
}

static uint64_t translate(const struct remapped_range *range, uint64_t address) {
    return range->new_start + (address - range->start);
}

/* The newest range that overlaps this one, if it also holds all of it. */
static const struct remapped_range *find_container(const struct remapped_space *space,
                                                   const struct remapped_range *inner) {
    for (size_t i = space->ranges.count; i--;) {
        const struct remapped_range *range = &space->ranges.items[i];
        if (holds(range, inner->start))
            return inner->length <= range->length - (inner->start - range->start) ? range : NULL;
        if (holds(inner, range->start))
            return NULL;
    }
    return NULL;
}

uint64_t remap_mapping(struct remap *remap, int32_t pid, uint64_t start, uint64_t length) {
    struct remapped_space *space = make_space(remap, pid);
    if (!space)
        return 0;
    /* Readers tell a 64-bit process by its addresses. */
    if (pid != KERNEL_PID && start > UINT32_MAX)
        space->end = MAX(space->end, UINT32_MAX + UINT64_C(1));
    struct remapped_range range = {start, length, space->end + start % PAGE_BYTES};

    /* A JIT compiler changes the protection of its pages all the time. They need not move. */
    const struct remapped_range *container = find_container(space, &range);
    if (container)
        return translate(container, start);
    if (!vec_push(&space->ranges, range)) {
        remap->out_of_memory = true;
        return 0;
    }
    map_free(&space->by_page);
    space->end = align_up(range.new_start + length, PAGE_BYTES);
    return range.new_start;
}

void remap_fork(struct remap *remap, int32_t parent_pid, int32_t pid) {
    const struct remapped_space *parent = find_space(remap, parent_pid);
    struct remapped_space *child = parent && pid != parent_pid ? make_space(remap, pid) : NULL;
    if (!child)
        return;
    child->ranges.count = 0;
    child->end = MAX(child->end, parent->end);
    map_free(&child->by_page);
    if (!vec_append(&child->ranges, parent->ranges.items, parent->ranges.count))
        remap->out_of_memory = true;
}

static const struct remapped_range *find_range(struct remapped_space *space, uint64_t address) {
    if (!space)
        return NULL;
    uint64_t cached = map_get(&space->by_page, address >> PAGE_SHIFT);
    if (cached && holds(&space->ranges.items[cached - 1], address))
        return &space->ranges.items[cached - 1];
    for (size_t i = space->ranges.count; i--;) {
        if (holds(&space->ranges.items[i], address)) {
            map_put(&space->by_page, address >> PAGE_SHIFT, i + 1); /* a cache may fail */
            return &space->ranges.items[i];
        }
    }
    return NULL;
}

static uint64_t in_unknown_page(uint64_t number, uint64_t address) {
    return UNKNOWN_BASE | number << PAGE_SHIFT | address % PAGE_BYTES;
}

uint64_t remap_address(struct remap *remap, int32_t pid, uint64_t address) {
    if (!address)
        return 0;
    const struct remapped_range *range = find_range(find_space(remap, pid), address);
    if (!range)
        range = find_range(find_space(remap, KERNEL_PID), address);
    if (range)
        return translate(range, address);

    uint64_t number = map_get(&remap->unknown_pages, address >> PAGE_SHIFT);
    if (!number) {
        number = remap->unknown_pages.count + 1;
        if (!map_put(&remap->unknown_pages, address >> PAGE_SHIFT, number))
            remap->out_of_memory = true;
    }
    return in_unknown_page(number, address);
}

/* The part of a range that lies between `start` and `end`. It may be empty. */
static struct remapped_range clip(struct remapped_range range, uint64_t start, uint64_t end) {
    start = MAX(start, range.start);
    if (start >= end || !holds(&range, start))
        return (struct remapped_range){0};
    uint64_t length = MIN(end - start, range.length - (start - range.start));
    return (struct remapped_range){start, length, translate(&range, start)};
}

void remap_each_piece(const struct remap *remap, int32_t pid, uint64_t start, uint64_t end,
                      void (*visit)(void *context, struct remapped_range piece), void *context) {
    enum { MOST_PAGES_OF_A_FUNCTION = 256 };
    const struct remapped_space *space = find_space(remap, pid);
    for (size_t i = 0; space && i < space->ranges.count; i++) {
        struct remapped_range piece = clip(space->ranges.items[i], start, end);
        if (piece.length)
            visit(context, piece);
    }
    uint64_t first = start >> PAGE_SHIFT;
    uint64_t last = MIN((end - 1) >> PAGE_SHIFT, first + MOST_PAGES_OF_A_FUNCTION);
    for (uint64_t page = first; start < end && page <= last; page++) {
        uint64_t number = map_get(&remap->unknown_pages, page);
        struct remapped_range whole = {page << PAGE_SHIFT, PAGE_BYTES, in_unknown_page(number, 0)};
        if (number)
            visit(context, clip(whole, start, end));
    }
}

void remap_free(struct remap *remap) {
    size_t position = 0;
    for (struct remapped_space *space; (space = map_next_pointer(&remap->spaces, &position));)
        space_free(space);
    map_free(&remap->spaces);
    map_free(&remap->unknown_pages);
}
