#include "perfdata/window.h"

#include <errno.h>

#include "base/file.h"

static void give_up_bytes(struct window *window) {
    window->all->resident -= window->bytes ? window->size : 0;
    free(window->memory);
    window->memory = window->bytes = NULL;
}

int window_load(struct window *window) {
    window->memory = malloc(window->size + CACHE_LINE);
    if (!window->memory)
        return -ENOMEM;
    window->bytes = aligned_as(window->memory, window->offset);
    window->all->resident += window->size;
    window->all->were_read = true;
    int status = input_read(window->input, window->offset, window->bytes, window->size);
    if (status < 0)
        give_up_bytes(window);
    return status;
}

int window_open(struct windows *all, struct input *input, uint64_t offset, size_t size,
                struct window **result) {
    struct window *window = malloc(sizeof *window);
    if (!window)
        return -ENOMEM;
    *window = (struct window){all, input, offset, size, 1, .is_pinned = true};
    int status = window_load(window);
    if (status < 0)
        free(window);
    else
        *result = window;
    return status;
}

int window_move(struct window *window, uint64_t offset) {
    window->all->were_read = true;
    window->offset = offset;
    window->bytes = aligned_as(window->memory, offset);
    return input_read(window->input, offset, window->bytes, window->size);
}

void window_leave(struct window *window, size_t limit) {
    if (!window)
        return;
    if (--window->users == 0 || (window->all->resident > limit && !window->is_pinned))
        give_up_bytes(window);
    if (!window->users)
        free(window);
}
