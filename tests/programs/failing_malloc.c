/* A library to preload. It fails allocation number FAIL_ALLOCATION, counted from 1, and at exit
 * leaves the number of allocations in the file that COUNT_FILE names. */
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *real_malloc(size_t size) __asm__("__libc_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *block, size_t size) __asm__("__libc_realloc");
void *real_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");

static atomic_long allocations;
static long failing;

static __attribute__((constructor)) void start(void) {
    const char *number = getenv("FAIL_ALLOCATION");
    failing = number ? strtol(number, NULL, 10) : 0;
    allocations = 0;
    unsetenv("LD_PRELOAD"); /* spares the program's children */
}

static __attribute__((destructor)) void finish(void) {
    const char *path = getenv("COUNT_FILE");
    long count = allocations;
    FILE *file = path ? fopen(path, "w") : NULL;
    if (file) {
        fprintf(file, "%ld\n", count);
        fclose(file);
    }
}

/* Capstone does not check its allocations. */
static bool is_in_capstone(const void *caller) {
    Dl_info found;
    return dladdr(caller, &found) && strstr(found.dli_fname, "libcapstone");
}

static inline __attribute__((always_inline)) bool must_fail(void) {
    if (++allocations != failing || is_in_capstone(__builtin_return_address(0)))
        return false;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size) {
    return must_fail() ? NULL : real_malloc(size);
}

void *calloc(size_t nmemb, size_t size) {
    return must_fail() ? NULL : real_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size) {
    return must_fail() ? NULL : real_realloc(ptr, size);
}

void *aligned_alloc(size_t alignment, size_t size) {
    return must_fail() ? NULL : real_memalign(alignment, size);
}
