#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
