/* What each feature section holds. One layout serves to read it, write it and show it. */
#pragma once

#include <stdbool.h>

enum member_kind {
    MEMBER_END,
    MEMBER_U8,
    MEMBER_U32,
    MEMBER_U64,
    MEMBER_TEXT,     /* a u32 length, and text padded to it */
    MEMBER_C_STRING, /* text and a NUL */
    MEMBER_BYTES,    /* a u32 length, and that many bytes */

    /* Lists, by where their length comes from. */
    MEMBER_LIST32,
    MEMBER_LIST64,
    MEMBER_BITMAP,  /* a u64 count of bits, for items of 64 bits each */
    MEMBER_PER_CPU, /* the feature with the CPU counts */
    MEMBER_REST,    /* the end of the section */
};

/* An array of members ends with a zeroed one. It describes a struct, unless its only member has no
 * name: then it describes just that member. */
struct member {
    const char *name;
    enum member_kind kind;
    const struct member *item; /* of a list */
    bool optional;             /* older recorders end the section before it */
    unsigned since; /* if not 0: it is there only if the section's first number is at least this */
};

struct feature_layout {
    const char *name;
    const struct member *members; /* NULL if it is only kept as bytes */
    bool in_pipes;                /* perf accepts it in a pipe */
};

/* Never NULL. An unknown feature's layout is zeroed. */
const struct feature_layout *feature_layout(unsigned number);
