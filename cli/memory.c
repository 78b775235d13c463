#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli.h"

struct block {
    struct block *next;
    max_align_t bytes[];
};

void *allocate(size_t size) {
    /* The list keeps every block reachable, so leak checkers report only the library's. */
    static struct block *volatile blocks;
    struct block *block = calloc(1, sizeof *block + size);
    if (!block) {
        say("out of memory");
        exit(EXIT_FAILURE);
    }
    block->next = blocks;
    blocks = block;
    return block->bytes;
}

char *join_text(const char *first, char separator, const char *second) {
    char *joined = allocate(strlen(first) + strlen(second) + 2);
    sprintf(joined, "%s%c%s", first, separator, second);
    return joined;
}

const char *join_paths(const char *const *paths) {
    const char *joined = NULL;
    for (; paths && *paths; paths++)
        joined = joined ? join_text(joined, ':', *paths) : *paths;
    return joined;
}

/* Reading waits mostly for hash tables. On huge pages they cost fewer faults and TLB misses. */
void prefer_huge_pages(void) {
    enum { LARGEST_IN_HEAP = 16 << 20, HEAP_SIZE = 64 << 20 };
    mallopt(M_MMAP_THRESHOLD, LARGEST_IN_HEAP);
    mallopt(M_TOP_PAD, HEAP_SIZE);
    char *end = sbrk(0);
    void *volatile grower = malloc(LARGEST_IN_HEAP / 2);
    free(grower);
    madvise(end, (size_t)((char *)sbrk(0) - end), MADV_HUGEPAGE);
}

/* Left alone, the allocator raises this limit after the first large block is freed, and the tables
 * of each file of a series then leave holes in the heap. */
void keep_large_blocks_apart(void) {
    enum { LARGEST_IN_HEAP = 128 << 10 };
    mallopt(M_MMAP_THRESHOLD, LARGEST_IN_HEAP);
}
