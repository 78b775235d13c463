#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/pages.h"

enum { FIRST_BLOCK = 1024, LARGEST_STEP = 256 * 1024 };

struct arena_block {
    struct arena_block *older;
    _Alignas(8) unsigned char bytes[];
};

static void *take(struct arena *arena, size_t size) {
    if (size > SIZE_MAX / 2)
        return NULL;
    size = align_up(size, 8);
    if (!arena->blocks || size > arena->size - arena->used) {
        size_t block_size = MAX(size, MIN(MAX(arena->size * 2, FIRST_BLOCK), LARGEST_STEP));
        struct arena_block *block = malloc(sizeof *block + block_size);
        if (!block)
            return NULL;
        if (block_size == LARGEST_STEP)
            pages_prepare(block->bytes, block_size);
        block->older = arena->blocks;
        *arena = (struct arena){.blocks = block, .size = block_size};
    }
    arena->used += size;
    return arena->blocks->bytes + arena->used - size;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size) {
    void *memory = __builtin_mul_overflow(count, size, &size) ? NULL : take(arena, size);
    return memory ? memset(memory, 0, size) : NULL;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size) {
    void *copy = take(arena, size);
    return copy && size ? memcpy(copy, bytes, size) : copy;
}

char *arena_text(struct arena *arena, const char *text, size_t length) {
    char *copy = take(arena, length + 1);
    if (copy)
        copy[length] = '\0';
    return copy && length ? memcpy(copy, text, length) : copy;
}

char *arena_format(struct arena *arena, const char *format, ...) {
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, arguments);
    char *text = length < 0 ? NULL : take(arena, (size_t)length + 1);
    if (text)
        vsnprintf(text, (size_t)length + 1, format, again);
    va_end(again);
    va_end(arguments);
    return text;
}

static void free_blocks(struct arena_block *block) {
    for (struct arena_block *older; block; block = older) {
        older = block->older;
        free(block);
    }
}

void arena_reset(struct arena *arena) {
    arena->used = 0;
    if (arena->blocks) {
        free_blocks(arena->blocks->older);
        arena->blocks->older = NULL;
    }
}

void arena_free(struct arena *arena) {
    free_blocks(arena->blocks);
    *arena = (struct arena){0};
}
