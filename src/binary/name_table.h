/* The names that a recording stores for one binary, so that it opens where the binary is not. */
#pragma once

#include "binary/key.h"
#include "dwarf/lookup.h"

/* Names the offsets from `start` up to `end`. For one address, end is start + 1. */
struct name_entry {
    uint64_t start, end;
    uint64_t function_start; /* the offset at which the outermost function begins */
    uint32_t version;        /* see binary_version */
    /* Its frames, innermost first. All but the last are inlined. With none, only the function's
     * bounds are known. */
    uint32_t first_frame, frame_count;
    const char *mangled; /* the outermost function's symbol, if it is mangled and known */
};

/* From `time` on, the offsets from `start` up to `end` of a JIT binary hold this version. */
struct name_epoch {
    uint64_t start, end, time;
    uint32_t version;
};

struct name_table {
    struct pool strings; /* owns every string here, the key's too */
    struct binary_key key;
    /* hiperf and simpleperf store vaddrs of ELF files. Readers turn them into offsets. */
    VEC(struct name_entry) entries; /* by start, then version */
    VEC(struct name_frame) frames;
    VEC(struct name_epoch) epochs;
};

/* Copies the key. NULL when memory runs out. */
struct name_table *name_table_new(const struct binary_key *key);
void name_table_free(struct name_table *table);

/* Copies `entry` and its entry.frame_count frames. Returns false when memory runs out. */
bool name_table_add(struct name_table *table, struct name_entry entry,
                    const struct name_frame *frames);

/* Sorts the entries, and extends those of no length to the next. Call it after the last add. */
void name_table_finish(struct name_table *table);

/* NULL when the table does not name this offset. */
const struct name_entry *name_table_find(const struct name_table *table, uint64_t offset,
                                         uint32_t version);
