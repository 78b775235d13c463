#include <malloc.h>
#include <signal.h>
#include <stdint.h>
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

/* The heap of a thread would otherwise take a system call for every few pages. */
void grow_heaps_in_large_steps(void) {
    enum { STEP = 16 << 20, LARGEST_IN_HEAP = 256 << 10 };
    mallopt(M_TOP_PAD, STEP);
    mallopt(M_MMAP_THRESHOLD, LARGEST_IN_HEAP);
}

/* Left alone, the allocator raises this limit after the first large block is freed, and the tables
 * of each file of a series then leave holes in the heap. */
void keep_large_blocks_apart(void) {
    enum { LARGEST_IN_HEAP = 128 << 10 };
    mallopt(M_MMAP_THRESHOLD, LARGEST_IN_HEAP);
}

static void map_zeros(int number, siginfo_t *info, void *context) {
    (void)context;
    size_t page = (size_t)getpagesize();
    char *start = (char *)info->si_addr - (uintptr_t)info->si_addr % page;
    if (info->si_code == BUS_ADRERR &&
        mmap(start, page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
        return;
    signal(number, SIG_DFL);
    raise(number);
}

/* See perch_input.handles_sigbus. */
bool survive_cut_files(void) {
    struct sigaction action = {.sa_sigaction = map_zeros, .sa_flags = SA_SIGINFO};
    return sigaction(SIGBUS, &action, NULL) == 0;
}
