/* What the files of this folder know about a set and its binaries. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "binary/codes.h"
#include "binary/files.h"

struct warning {
    uint32_t binary_index;
    char *text;
};

struct binary_set {
    struct binary_search search;
    pthread_t thread; /* the one that made it */
    struct arena arena;
    VEC(struct binary *) binaries;
    struct map by_key;
    VEC(const struct name_table *) tables;
    _Atomic(struct binary *) kernel; /* the newest, whose kallsyms name the modules too */

    bool reads_ahead; /* whether `reader` was started */
    pthread_t reader;
    atomic_bool is_closing; /* has it give up */

    atomic_bool debuginfod_failed;

    pthread_mutex_t warnings_lock;
    VEC(struct warning) warnings;
};

/* A file that is looked for once. */
struct sought_image {
    bool was_sought;
    const struct image *image;
};

/* Locks are taken in the order in which they stand here, and a module's before the kernel's. Names
 * can take long to load, and neither the unwinder nor the stream of records waits for them. */
struct binary_state {
    struct binary_set *set;
    _Atomic(const struct name_table *) stored;
    _Atomic(enum binary_problem) problem;
    atomic_bool has_warned;
    atomic_bool out_of_memory; /* while one of its files was read; naming then fails */

    pthread_mutex_t names_lock;
    struct pool strings; /* of every place */
    struct arena frames;
    struct elf_names *elf;
    struct kallsyms *kallsyms;

    pthread_mutex_t codes_lock;
    struct jit *jit;
    struct codes ksymbols;

    pthread_mutex_t files_lock;
    struct sought_image mapped, debug;
    VEC(struct image *) opened;
    struct cfi *cfi[CFI_FORMAT_COUNT];
    bool has_sought_go_table;
    struct go_table *go_table;
};

/* Notes why a binary lacks names. Only its first warning is passed on. */
void binary_warn(struct binary *binary, enum binary_problem problem, const char *format, ...)
    PRINTF_LIKE(3);

/* Holds a mutex to the end of the scope. */
#define LOCKED(mutex)                                                                              \
    CLEANUP(unlock_held) __attribute__((unused)) pthread_mutex_t *const held = lock_and_hold(mutex)

static inline pthread_mutex_t *lock_and_hold(pthread_mutex_t *mutex) {
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void unlock_held(pthread_mutex_t *const *held) {
    pthread_mutex_unlock(*held);
}
