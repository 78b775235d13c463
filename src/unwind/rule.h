/* How to get from a frame to its caller, in the few bytes that nearly all code needs. */
#pragma once

#include "unwind/arch.h"

enum rule_kind {
    RULE_FROM_SP,   /* the CFA is the stack pointer + cfa_offset */
    RULE_FROM_FP,   /* the CFA is the frame pointer + cfa_offset */
    RULE_GENERAL,   /* it takes the whole row of CFI */
    RULE_OUTERMOST, /* there is no caller */
    RULE_NO_BINARY,
    RULE_NOT_CODE,
};

struct rule {
    int32_t cfa_offset;
    /* Where the return address and the frame pointer are saved, from the CFA. 0 means that it is
     * still in its register. */
    int32_t return_slot, fp_slot;
    uint8_t kind;
    bool is_inferred : 1;    /* no table vouches for it, so the caller that it gives is checked */
    bool has_record : 1;     /* the frame pointer points at this function's frame record */
    bool is_implausible : 1; /* no call returns to this address */
    bool is_entered : 1;     /* a return comes here as into a new function: the ip is exact */
    bool interrupts : 1;     /* the caller was interrupted, and made no call */
};

/* For a function that keeps a frame record, when no more is known. */
static inline struct rule rule_of_frame_record(const struct arch *arch) {
    int32_t word = arch->word_size;
    return (struct rule){.kind = RULE_FROM_FP,
                         .cfa_offset = 2 * word,
                         .return_slot = -word,
                         .fp_slot = -2 * word,
                         .is_inferred = true,
                         .has_record = true};
}

/* An address of code in a binary that is at hand. */
struct site {
    const struct arch *arch;
    struct binary *binary;
    const struct image *image;
    uint64_t vaddr;
    bool is_exact; /* else it is a return address */
};

/* What RULE_GENERAL stands for. */
struct full_rule {
    struct cfi_row row;
    uint64_t return_column;
    bool interrupts;
};

/* These are slow: their results belong in a cache. */
struct rule rule_at(const struct site *site);
bool full_rule_at(const struct site *site, struct full_rule *rule);

/* Works the rule out from the instructions, for code that no table describes. */
struct rule rule_from_code(const struct site *site);

/* For code whose CFI goes by a frame pointer that is not known, as in a thread that was read
 * without stopping it. Returns false if the size of the frame varies. */
bool rule_without_fp(const struct site *site, struct rule *rule);
