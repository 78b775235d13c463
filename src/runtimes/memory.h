/* The memory of another process, which is neither stopped nor written to.
 *
 * Every address and every byte may be stale or hostile. A read that fails gives zeros and sets
 * `has_failed`. Small reads go through a cache, which lasts until it is renewed.
 */
#pragma once

#include <sys/uio.h>

#include "base/cursor.h"
#include "base/out.h"

enum { MEMORY_LINE_SIZE = 256, MEMORY_LINE_COUNT = 512 };

typedef __typeof__(process_vm_readv) memory_fetcher;

/* It starts zeroed, and is for one thread. */
struct memory {
    int32_t pid; /* whose it is, which may change at any time; a thread's id will do */
    bool has_failed;
    int last_error;        /* a negative errno */
    memory_fetcher *fetch; /* in place of the kernel, or NULL */

    uint64_t age; /* how often it has been renewed */
    struct memory_tag {
        uint64_t address, age;
        int32_t pid;
        bool is_used;
    } tags[MEMORY_LINE_COUNT];
    uint16_t used[MEMORY_LINE_COUNT]; /* the lines that were asked for in this age */
    size_t used_count;
    uint8_t lines[MEMORY_LINE_COUNT][MEMORY_LINE_SIZE];
};

/* Makes every later read give bytes of now or later. */
void memory_renew(struct memory *memory);

/* The same, but it also fetches in one call what was asked of this process since the last time. */
void memory_renew_ahead(struct memory *memory);

bool memory_read(struct memory *memory, uint64_t address, void *bytes, size_t size);

/* The same without the cache, for what is large or is needed once. */
bool memory_copy(struct memory *memory, uint64_t address, void *bytes, size_t size);

/* Puts a copy in place of what `buffer` holds, and gives a cursor over it, which may have failed.
 */
struct cursor memory_load(struct memory *memory, uint64_t address, size_t size, struct out *buffer);

/* Appends as UTF-8 a text of `length` units of 1 (Latin-1), 2 or 4 bytes. */
bool memory_text(struct memory *memory, uint64_t address, size_t length, size_t unit_size,
                 struct out *text);

/* Reads a string that ends with a NUL, and cuts it to `size`. */
const char *memory_string(struct memory *memory, uint64_t address, char *text, size_t size);

/* A number of 1, 2, 4 or 8 bytes. */
uint64_t memory_number(struct memory *memory, uint64_t address, size_t size);

static inline uint64_t memory_word(struct memory *memory, uint64_t address) {
    return memory_number(memory, address, sizeof(uint64_t));
}

static inline int32_t memory_int(struct memory *memory, uint64_t address) {
    return (int32_t)memory_number(memory, address, sizeof(int32_t));
}

/* Whether the process has ended. What was learned from it can then change no more. */
bool memory_is_gone(const struct memory *memory);
