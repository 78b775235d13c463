/* Looking for the files of a binary. A file of another build is never taken. */
#pragma once

#include "binary/private.h"

/* One search for one file, and what it met on the way. The caller holds the binary's files_lock. */
struct search {
    struct binary *binary;
    const char *root;  /* the --symfs folder, or "" */
    perch_build_id id; /* what the file must have, unless the size is 0 */
    bool needs_inode;  /* without an id: the inode must be the key's */
    bool needs_crc;    /* without an id: the file must have this checksum */
    uint32_t crc;
    bool (*is_useful)(const struct image *image); /* may be NULL */

    const struct image *found; /* it belongs to the binary */
    enum binary_problem problem;
    char reason[512]; /* why the first file that was there was refused */
};

struct search search_begin(struct binary *binary, perch_build_id id);

/* Where a path leads, and who may have chosen it. docs/security.md says what follows from that. */
enum path_kind {
    PATH_GIVEN,    /* into a folder that perch's own user named or keeps */
    PATH_RECORDED, /* the process's: under its root, or under search->root */
    PATH_OPENED,   /* made from that of an open image */
    PATH_OURS,     /* from the recording, but under our own root */
    PATH_IN_PROC,  /* a link to a file that the process has mapped */
};

/* These do nothing once a file is found. */
void search_path(struct search *search, enum path_kind kind, const char *format, ...)
    PRINTF_LIKE(3);
void search_copy(struct search *search, const void *bytes, size_t size, const char *path);

/* Tries .build-id/XX/REST`suffix` in each debug folder, and `cached` in perf's build-id cache. */
void search_by_id(struct search *search, const char *suffix, const char *cached);

/* Tries FOLDER/`path` and FOLDER/NAME in each debug folder, for the last part NAME of `path`. */
void search_debug_folders(struct search *search, const char *path);

/* Gives what was found. If nothing was, it warns of the file that it refused. */
const struct image *search_end(struct search *search);

/* Where perf's build-id cache would keep a file. Returns false if it cannot have one. */
bool build_id_cache_path(const perch_build_id *id, const char *name, char *path, size_t size);

/* The build id in a file of notes, as sysfs has for the kernel and its modules. */
perch_build_id build_id_in_file(const char *path);

/* That of the module of this name which is loaded now. */
perch_build_id module_build_id(const struct binary *module);

/* Whether the recording was made under the kernel that runs now. */
bool ran_on_this_kernel(const struct binary_set *set);
