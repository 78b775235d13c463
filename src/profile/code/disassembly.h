/* The cost of each instruction of one function. */
#pragma once

#include "profile/code/body.h"
#include "profile/profile.h"

struct disassembly {
    const struct profile *profile; /* of one event, with PROFILE_CODE */
    const char *function;          /* the profile's own string */
    struct binary_set *binaries;   /* where code is found; it outlives this */

    /* The rest starts zeroed. */
    VEC(struct body) bodies; /* those that hold the function, the costliest first */
    size_t minor_count;      /* how many more hold under 1% of its cost each */
    uint64_t self, total;
    struct arena arena;
};

/* A set that looks where the input says. `cache` may be the one that the profile was loaded with,
 * or NULL. Returns NULL when memory runs out. */
struct binary_set *disassembly_new_binaries(const perch_input *input, struct image_cache *cache);

/* Describes a zeroed body for body_read, once it has been given each of its frames. */
void disassembly_note_frame(struct body *body, const struct profile_frame *frame);

/* What body_read takes as `recorded_by`: the earliest end of the profile's recordings. */
uint64_t disassembly_recorded_by(const struct profile *profile);

/* Fails with PERCH_NOT_FOUND or PERCH_UNSUPPORTED if no body can be read. The caller frees it even
 * then. */
int disassembly_read(struct disassembly *disassembly, perch_error *error);
void disassembly_free(struct disassembly *disassembly);
