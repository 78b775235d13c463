/* A piece of a recording's file in memory.
 *
 * A record that waits for its turn keeps the window that it was read through. When many wait, their
 * windows give up the bytes and read them again later, so sorting takes little memory.
 */
#pragma once

#include "perfdata/input.h"

/* All the windows of a reader. A zeroed one is empty. */
struct windows {
    size_t resident; /* bytes */
    bool were_read;  /* since their owner last cleared this */
};

struct window {
    struct windows *all;
    struct input *input;
    uint64_t offset;
    size_t size, users;
    uint8_t *bytes; /* NULL while they are given up */
    void *memory;
    bool is_pinned; /* a stream is reading through it, so it keeps its bytes */
};

/* Reads a window, which is pinned and has one user. Fails as input_read does, or with -ENOMEM. */
int window_open(struct windows *all, struct input *input, uint64_t offset, size_t size,
                struct window **result);

/* Reads as many bytes from another place, for a window's only user. It fails likewise,
 * and is then fit only to be left. */
int window_move(struct window *window, uint64_t offset);

/* Brings back the bytes, and fails likewise. */
int window_load(struct window *window);

/* Ends one use. The bytes stay for the other users while all windows have at most `limit`. */
void window_leave(struct window *window, size_t limit);
