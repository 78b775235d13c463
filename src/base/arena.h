/* Many small allocations that are freed together and never move. A zeroed arena is empty. */
#pragma once

#include <stddef.h>

#include "base/macros.h"

struct arena {
    struct arena_block *blocks;
    size_t used, size; /* of the newest block */
};

/* Zeroed and aligned to 8 bytes. These return NULL when memory runs out. */
void *arena_alloc(struct arena *arena, size_t count, size_t size);
#define arena_new(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))
void *arena_copy(struct arena *arena, const void *bytes, size_t size);
char *arena_text(struct arena *arena, const char *text, size_t length);
char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);

/* Ends every allocation, and keeps the newest block for the next ones. */
void arena_reset(struct arena *arena);

/* Points a vector at a copy of its items, and gives that. The vector must neither grow nor be freed
 * after that. */
#define arena_keep(arena, vec)                                                                     \
    ((vec)->items = arena_copy(arena, (vec)->items, (vec)->count * sizeof *(vec)->items))

void arena_free(struct arena *arena);
