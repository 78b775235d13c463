/* Where a recording's bytes go: a file, a pipe, the caller's memory, or nowhere. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct output {
    int fd;         /* or -1 for memory */
    bool is_pipe;   /* so each write follows the last */
    uint8_t *bytes; /* NULL to only measure */
    size_t capacity;
    uint64_t size;               /* the end of the furthest byte that arrived */
    const atomic_bool *gives_up; /* once it is set, a pipe that stalls is a failure; or NULL */
};

/* Returns a negative errno on failure, after which `size` tells how much arrived. A pipe
 * that was given up gives -ETIMEDOUT. */
int output_write(struct output *output, uint64_t offset, const void *bytes, size_t size);

void output_truncate(struct output *output, uint64_t size);
