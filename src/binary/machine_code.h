/* The bytes of one function as they ran, and the names of what they refer to. */
#pragma once

#include "base/out.h"
#include "binary/files.h"

/* What finds a function's code again, once its recording is closed. */
struct code_origin {
    struct binary_key binary;
    perch_build_id build_id; /* the one that the recording gives, in the key or elsewhere */
    uint64_t start;          /* an offset */
    const char *jitdump;     /* the file that announced JIT code, or NULL */
    uint64_t time;           /* and when it did */
    uid_t author;            /* who owns the recording, and so may have chosen these paths */
};

/* Its strings are lent until the next record. */
struct code_origin code_origin_of(struct binary *binary, uint64_t start, uint32_t version);
bool code_origin_equal(const struct code_origin *a, const struct code_origin *b);
uint64_t code_origin_hash(const struct code_origin *origin);

struct machine_code {
    const struct code_origin *origin;
    /* When the recording ended, in nanoseconds since 1970, or 0 if that is not known. A file
     * without a build id is refused if it is newer. */
    uint64_t recorded_by;

    /* The rest starts zeroed. */
    struct binary *binary;
    uint32_t version;
    uint16_t machine;          /* EM_* */
    uint64_t vaddr;            /* of the first byte; for JIT code, where it was generated */
    struct cursor bytes;       /* they may go on past the function's end */
    const struct image *image; /* NULL for JIT code */
    struct out copy;
};

/* Fails with PERCH_NOT_FOUND, and says why, unless the very build that ran is at hand. The set may
 * be a new one. The caller frees `code` even after a failure. */
int machine_code_find(struct binary_set *set, struct machine_code *code, perch_error *error);
void machine_code_free(struct machine_code *code);

struct code_target {
    const char *function; /* NULL when it is not known */
    uint64_t distance;    /* from the function's start */
};

/* These name an address that the code refers to, and the function that a GOT slot there holds.
 * Names are copied to `arena`. Both return false when memory runs out. */
bool machine_code_name(const struct machine_code *code, uint64_t vaddr, struct arena *arena,
                       struct code_target *target);
bool machine_code_name_slot(const struct machine_code *code, uint64_t slot, struct arena *arena,
                            struct code_target *target);
