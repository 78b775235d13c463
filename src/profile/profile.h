/* Weights summed by named stack. A profile owns all its strings, and needs no recording once it is
 * loaded. Equal strings are the same pointer. Ids follow the order of first appearance, so they do
 * not depend on the number of threads. */
#pragma once

#include "base/table.h"
#include "binary/machine_code.h"
#include "samples/samples.h"

/* What a consumer needs. The rest is neither computed nor told apart. */
enum profile_detail {
    PROFILE_LINES = 1,       /* frames differ by file and line */
    PROFILE_ADDRESSES = 2,   /* frames differ by offset */
    PROFILE_THREADS = 4,     /* contexts differ by pid and tid */
    PROFILE_CPUS = 8,        /* contexts differ by CPU */
    PROFILE_TIMELINE = 16,   /* every sample is kept as a tick */
    PROFILE_ALL_EVENTS = 32, /* else only the first event with samples, and a note says so */
    PROFILE_CORE_PARTS = 64, /* an event that was opened on several kinds of core stays in parts */
    PROFILE_CODE = 1024,     /* frames differ by instruction, and say where their code is */
    PROFILE_OVERLOADS = 128, /* frames differ by mangled symbol */
    PROFILE_WAITS = 2048,    /* contexts differ by the reason, lock and waker of a wait */
    PROFILE_WAKER_STACKS = 4096, /* with those, a stack goes on: WOKEN_BY_MARK, then the waker's */
    PROFILE_BOTH_SIDES = 8192,   /* folded text with two counts keeps both, for a comparison */
};

enum frame_flag {
    FRAME_INLINE = 1,
    FRAME_KERNEL = 2,
    FRAME_JIT = 4,
    FRAME_UNNAMED = 8,
    FRAME_MARK = 16,    /* not code: "[truncated]" at the root of a cut stack, or "[off-cpu]" */
    FRAME_OWN = 32,     /* the user's code, after profile_mark_own_code */
    FRAME_MANAGED = 64, /* Python, Java or JavaScript */
    FRAME_INTERPRETER = 128, /* a runtime's own, after profile_mark_interpreters */
};

struct profile_frame {
    struct frame_key {
        const char *label;
        const char *binary, *binary_name; /* NULL when not known */
        const char *file;                 /* with PROFILE_LINES, or NULL */
        const char *mangled;              /* with PROFILE_OVERLOADS, or NULL */
        const char *holder; /* of inlined code, after profile_note_holders: the real function */
        uint64_t
            offset;     /* with PROFILE_ADDRESSES; with PROFILE_CODE, a caller's lies in its call */
        uint32_t line;  /* with PROFILE_LINES */
        uint32_t flags; /* FRAME_* */
        uint64_t code;  /* its place in `codes` plus one, or 0; set as a frame is added */
    } key;
    const char *build_id;           /* hex digits, or NULL */
    const struct code_origin *code; /* of the function that holds it, with PROFILE_CODE; or NULL */
};

/* A stack, as a node of the call tree. A parent's id is less than its children's. */
struct profile_node {
    struct node_key {
        uint32_t parent; /* NO_ID for an outermost frame */
        uint32_t frame;
    } key;
};

struct profile_context {
    struct context_key {
        const char *comm;       /* NULL for text that has none */
        const char *cgroup;     /* or NULL */
        const char *tag;        /* from a tagger, or NULL */
        int32_t pid, tid;       /* with PROFILE_THREADS, or -1 */
        int32_t cpu;            /* with PROFILE_CPUS, or -1 */
        uint32_t event, origin; /* indexes in the profile */
        uint32_t wait;          /* this and the next two as in a wait_story, with PROFILE_WAITS */
        const char *lock, *waker;
    } key;
};

struct profile_row {
    struct row_key {
        uint32_t node, context;
    } key;
    uint64_t samples, weight;
};

struct profile_event {
    const char *name;
    const char *unit; /* of the weight: "nanoseconds", "samples", "count" or a field's name */
    uint64_t samples, weight;
    const char *leader; /* for a counter that was read in another event's samples, that event */
};

/* One recording that went into the profile. */
struct profile_origin {
    const char *path;
    const char *hostname, *command_line; /* or NULL */
    VEC(struct header_label) labels;
    uint64_t first_time, last_time; /* of its samples, by its own clock */
    bool has_wall_clock;
    int64_t wall_clock_offset;
    bool is_folded;      /* text, whose weights need not be samples */
    bool has_two_counts; /* they are the events "old" and "new" */
};

struct profile_tick {
    uint64_t time, weight;
    uint32_t row;
};

struct profile {
    struct pool strings;
    TABLE(struct profile_frame) frames;
    TABLE(struct profile_node) nodes;
    TABLE(struct profile_context) contexts;
    TABLE(struct profile_row) rows;
    VEC(struct profile_event) events; /* those that have samples */
    VEC(struct profile_origin) origins;
    VEC(struct profile_tick) timeline;     /* in time order within each origin */
    VEC(const struct code_origin *) codes; /* in the arena of the strings */
    struct map codes_by_hash;
    struct quality quality;
    bool has_overflowed; /* a sum of weights has; profile_load refuses such a profile */
};

/* Reads every path of `input` into a zeroed profile, which the caller frees even after a failure.
 * `detail` has PROFILE_* bits. Fails with PERCH_NO_SAMPLES if there are none. */
int profile_load(const perch_input *input, unsigned detail, struct profile *profile,
                 perch_error *error);

/* Splits samples by what a profile does not know of, such as a tracepoint's field. */
struct tagger {
    const void *context;
    /* Writes the tag for one part of a sample, and may change its weight. Parts count from 0.
     * Returns 1, or 0 when there is no such part. It may run on several threads at once. */
    int (*tag)(const void *context, perch_samples *samples, const perch_sample *sample, size_t part,
               struct out *tag, uint64_t *weight, perch_error *error);
};

struct profile_options {
    unsigned detail;
    const struct tagger *tagger; /* or NULL */
    struct image_cache *cache;   /* to share binaries with another profile, or NULL */
};

int profile_load_with(const perch_input *input, const struct profile_options *options,
                      struct profile *profile, perch_error *error);

/* Whether any frame has a caller, and is not just inlined. */
bool profile_has_stacks(const struct profile *profile);

/* Whether all of it is from folded text with two counts, and it has both. */
bool profile_is_comparison(const struct profile *profile);

void profile_free(struct profile *profile);
#define AUTO_PROFILE CLEANUP(profile_free)

static inline const struct frame_key *profile_frame_of(const struct profile *profile,
                                                       uint32_t node) {
    return &profile->frames.items[profile->nodes.items[node].key.frame].key;
}

static inline const struct context_key *profile_context_of(const struct profile *profile,
                                                           const struct profile_row *row) {
    return &profile->contexts.items[row->key.context].key;
}

static inline uint32_t profile_flags_of(const struct profile *profile, uint32_t frame) {
    return profile->frames.items[frame].key.flags;
}

/* A number that one profile's frames share if they have the same label and binary. */
static inline uint64_t function_key(const struct frame_key *frame) {
    return (uint64_t)pool_id(frame->label) << 32 | (frame->binary ? pool_id(frame->binary) : NO_ID);
}

static inline double percent_of(uint64_t part, uint64_t whole) {
    return whole ? 100 * (double)part / (double)whole : 0;
}
