/* What the files of this folder know about a set and its binaries. */
#pragma once

#include <stdatomic.h>

#include "base/threads.h"
#include "binary/codes.h"
#include "binary/files.h"
#include "binary/origin.h"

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
};

/* A file that is looked for once. */
struct sought_image {
    bool was_sought;
    const struct image *image;
};

/* What one set knows of a binary, and others do not. */
struct binary_own {
    struct binary_set *set;
    _Atomic(const struct name_table *) stored;
    atomic_bool needed_files; /* so the entry's warning concerns this set too */
    bool has_warned;
    struct arena frames;   /* of every place; guarded by the entry's names_lock */
    struct codes ksymbols; /* guarded by its codes_lock */
    struct map members;    /* of an archive, by their start; guarded by its files_lock */
};

struct warning {
    enum binary_problem problem;
    bool is_of_search; /* a file was refused, as opposed to failing while it was read */
    char text[];
};

/* An entry of the cache of images: all that has been read for a binary.
 *
 * Locks are taken in the order in which they stand here, and a module's before the kernel's. Names
 * can take long to load, and neither the unwinder nor the stream of records waits for them. */
struct cached_binary {
    /* These are the cache's. Without one, the entry has a single user. */
    struct image_cache *cache;
    struct binary_key key;
    struct binary_search search; /* only the places, which outlive the cache, may be looked at */
    struct cached_binary *next;  /* with the same hash */
    size_t users;
    uint64_t last_round;
    bool is_retired; /* new users get another */

    _Atomic(enum binary_problem) problem;
    _Atomic(struct warning *) warning;  /* the first */
    _Atomic(const struct image *) lost; /* one of its files that can no longer be read */
    atomic_bool out_of_memory;          /* while one of its files was read; naming then fails */

    pthread_mutex_t names_lock;
    struct pool strings; /* of every place */
    struct elf_names *elf;
    struct kallsyms *kallsyms;

    pthread_mutex_t codes_lock;
    struct jit *jit;

    /* The atomic members are set once, and so are read without it. */
    pthread_mutex_t files_lock;
    struct origin origin;
    struct sought_image mapped, debug;
    _Atomic(const struct image *) found; /* mapped.image, once it has been asked for */
    VEC(struct image *) opened;
    _Atomic(struct cfi *) cfi[CFI_FORMAT_COUNT];
    atomic_bool has_sought_go_table;
    struct go_table *go_table;

    char path[];
};

/* The entry for a key, from search->cache if there is one. NULL when memory runs out. */
struct cached_binary *cache_acquire(const struct binary_key *key,
                                    const struct binary_search *search);
void cache_release(struct cached_binary *entry);

/* A store would take the cache line from every other thread that looks at the binary. */
static inline void binary_need_files(struct binary *binary) {
    if (!binary->own->needed_files)
        binary->own->needed_files = true;
}

/* Notes why a binary lacks names. Only its first warning is passed on. */
void binary_warn(struct binary *binary, enum binary_problem problem, const char *format, ...)
    PRINTF_LIKE(3);

/* The same for a search that refused what it found. */
void binary_warn_of_search(struct binary *binary, enum binary_problem problem, const char *reason);
