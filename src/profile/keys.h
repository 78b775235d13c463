/* The keys by which samples are grouped into rows. A row has a cell of text for each. */
#pragma once

#include "profile/profile.h"

enum key_kind {
    /* Of a context. */
    KEY_COMM,
    KEY_PID,
    KEY_TID,
    KEY_CPU,
    KEY_CGROUP,
    KEY_EVENT,
    KEY_HOST,
    KEY_LABEL,
    KEY_WAIT,
    KEY_WAKER,
    KEY_LOCK,
    /* Of a frame. */
    KEY_BINARY,
    KEY_FUNCTION,
    KEY_LINE,
    /* Of a sample, and carried in its context's tag. */
    KEY_FIELD,
    KEY_MEMORY_LEVEL,
    KEY_SNOOP,
    KEY_TLB,
    KEY_LATENCY,
    /* Likewise, of each branch in a sample. */
    KEY_FROM_BINARY,
    KEY_FROM_FUNCTION,
    KEY_TO_BINARY,
    KEY_TO_FUNCTION,
    KEY_MISPREDICTED,
};

enum { MAX_KEYS = 16, MAX_KEY_LENGTH = 127 };

struct key {
    enum key_kind kind;
    const char *heading;           /* NULL for a label or field, whose name serves */
    char name[MAX_KEY_LENGTH + 1]; /* as it was given, such as "field:fd" */
};

struct keys {
    struct key items[MAX_KEYS];
    size_t count;
    bool by_latency;
};

int keys_parse(const char *list, struct keys *keys, perch_error *error);
bool keys_have(const struct keys *keys, enum key_kind first, enum key_kind last);

static inline bool is_frame_key(const struct key *key) {
    return key->kind >= KEY_BINARY && key->kind <= KEY_LINE;
}

/* A label's or field's own name. */
static inline const char *key_argument(const struct key *key) {
    return strchr(key->name, ':') + 1;
}

/* Loads a profile of all events that has what the keys need. */
int keys_load_profile(const struct keys *keys, const perch_input *input, struct profile *profile,
                      perch_error *error);

/* Each appends the cells of its kinds of key in order, and ends every cell with a NUL. */
void keys_write_context(const struct keys *keys, const struct profile *profile,
                        const struct context_key *context, struct out *cells);
void keys_write_frame(const struct keys *keys, const struct frame_key *frame, struct out *cells);

/* A tagger's function, whose context is the keys. Each cell of a tag ends with a line break. */
int keys_tag(const void *context, perch_samples *samples, const perch_sample *sample, size_t part,
             struct out *tag, uint64_t *weight, perch_error *error);
