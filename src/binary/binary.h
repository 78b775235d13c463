/* Mapped images and their names. Nothing is read before it is needed.
 * A set is changed by one thread. binary_name and the image functions work on any thread. */
#pragma once

#include "binary/cache.h"
#include "binary/managed.h"
#include "binary/name_table.h"

struct binary_set;

struct binary {
    uint32_t index;        /* in its set, from 0 */
    struct binary_key key; /* its strings last as long as the set */
    const char *name;      /* short, as perf shows it: "libc.so.6", "[ext4]", "[JIT] tid 12" */

    /* Private to this folder. */
    struct binary_own *own;
    struct cached_binary *cached;
};

/* Where to look. Each string may be NULL. The first four outlive the cache, and all outlive the
 * set. */
struct binary_search {
    const char *symfs, *kallsyms, *vmlinux;
    const char *debug_dirs; /* separated by colons */
    bool debuginfod;
    bool live;                 /* the binaries are those that run on this machine now */
    bool may_map;              /* the program handles SIGBUS; see binary_confirm_names */
    uid_t author;              /* who owns the recording */
    const char *os_release;    /* the recording's, to judge a kernel or vDSO without a build id */
    const char *kallsyms_text; /* stored in the recording */
    const perch_listener *listener; /* called only on the thread that made the set */
    struct image_cache *cache;      /* or NULL, for a set that shares nothing */
    struct managed_names *managed;  /* of a live capture, or NULL */
};

/* NULL when memory runs out. */
struct binary_set *binary_set_new(const struct binary_search *search);
void binary_set_free(struct binary_set *set);

/* Stored names are preferred to any file. The table outlives the set, which is not a live one. Add
 * it before its binary is first named. Returns false when memory runs out. */
bool binary_set_add_table(struct binary_set *set, const struct name_table *table);

/* The same key gives the same binary. NULL when memory runs out. */
struct binary *binary_set_intern(struct binary_set *set, const struct binary_key *key);

/* Has another thread read the kernel's list of names, if that is sure to be where they come from.
 */
void binary_set_expect_kernel(struct binary_set *set);

size_t binary_set_count(const struct binary_set *set);

/* Passes on the warnings that have gathered, from any thread, in an order that is always the same.
 */
void binary_set_flush_warnings(struct binary_set *set);

/* While recording: opens the binary as process `pid` sees it, mapped from `start` up to `end`, and
 * keeps it, so that it survives deletion and the end of a container. Learns a missing build id. */
void binary_hold(struct binary *binary, int32_t pid, uint64_t start, uint64_t end);

/* The key's build id, or the one of the file that was opened for it. */
perch_build_id binary_build_id(struct binary *binary);

/* The address that the ELF file gives to `offset`. False without the file. */
bool binary_vaddr(struct binary *binary, uint64_t offset, uint64_t *vaddr);

/* Tells a JIT binary of the jitdump file that its process mapped. */
void binary_add_jitdump(struct binary *binary, const char *path);

/* Whether the process of a JIT binary has a perf map or a jitdump by now. */
bool binary_lists_code(struct binary *binary);

/* Tells the kernel's binary of a symbol from a KSYMBOL record. */
bool binary_add_ksymbol(struct binary *binary, uint64_t start, uint64_t size, const char *name);

/* JIT code reuses addresses. This says which code was at `offset` at `time`; 0 for other kinds. */
uint32_t binary_version(struct binary *binary, uint64_t offset, uint64_t time);

/* With this version, a file's variables are named in place of its code. Their offsets count on from
 * those of the code, as the addresses do, and so may lie past the end of the file. */
enum { VERSION_OF_VARIABLES = 1 };

/* What is at one address. Everything in it lasts as long as the set. */
struct place {
    const struct name_frame *frames; /* innermost first; all but the last are inlined */
    uint32_t frame_count;            /* 0 when it has no name */
    bool has_start;                  /* also true for a nameless function whose bounds are known */
    uint64_t function_start;         /* an offset */
    const char *mangled;             /* the outermost function's symbol, if it is mangled */
};

/* Names exactly `offset`: the caller takes one from a return address. `wants` has NAME_* bits.
 * Results are not cached. Returns false when memory runs out. */
bool binary_name(struct binary *binary, uint64_t offset, uint32_t version, unsigned wants,
                 struct place *place);

/* With `may_map`, names are read through mappings, and count only once this has found the files
 * unchanged. If it returns false, those since the last call are to be asked for again. */
bool binary_confirm_names(struct binary *binary);

/* Reads what naming these offsets will need, on up to `jobs` threads. */
void binary_prepare_names(struct binary *binary, const uint64_t *offsets, size_t count,
                          unsigned wants, unsigned jobs);

/* Why addresses of a binary get no name. */
enum binary_problem {
    BINARY_FINE,
    BINARY_MISSING,
    BINARY_OTHER_BUILD,
    BINARY_STRIPPED,
    BINARY_DAMAGED,
    BINARY_FORBIDDEN, /* unreadable, hidden by kptr_restrict, or of an owner who is not trusted */
};

enum binary_problem binary_problem(struct binary *binary);

struct binary_hit {
    uint64_t offset;
    uint32_t version;
};

/* The names, inline chains and lines of these addresses. NULL when memory runs out. */
struct name_table *binary_name_table(struct binary *binary, const struct binary_hit *hits,
                                     size_t count);
