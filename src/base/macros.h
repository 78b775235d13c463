/* Small tools that C lacks. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h> /* MIN and MAX */
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* For qsort: -1, 0 or 1. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define HOST_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
#define CACHE_LINE 64
#define NS_PER_SECOND UINT64_C(1000000000)

/* For the paths that every record takes. A call would copy a cursor through memory, which stalls,
 * and a rare path that is inlined makes the usual one save registers for it. */
#define ALWAYS_INLINE __attribute__((always_inline)) inline
#define NEVER_INLINE __attribute__((noinline))

/* Calls `function` with the variable's address when it goes out of scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_pointer)
#define AUTO_CLOSE CLEANUP(close_descriptor)

static inline void free_pointer(void *variable) {
    void *pointer;
    memcpy(&pointer, variable, sizeof pointer);
    free(pointer);
}

static inline void close_descriptor(const int *fd) {
    if (*fd >= 0)
        close(*fd);
}

/* `alignment` is a power of two. */
static inline uint64_t align_up(uint64_t value, uint64_t alignment) {
    return (value + alignment - 1) & ~(alignment - 1);
}

/* GCC sees no effect in a function that only has the builtin, and would drop calls to it. */
static inline void prefetch(const void *address) {
    __builtin_prefetch(address);
    __asm__ volatile("");
}

/* Starts to fetch `size` bytes, which need not be mapped. */
static inline void prefetch_range(const void *start, size_t size) {
    for (size_t at = 0; at < size; at += CACHE_LINE)
        prefetch((const char *)start + at);
}
