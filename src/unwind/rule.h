/* How to get from a frame to its caller, in the few bytes that nearly all code needs. */
#pragma once

#include "unwind/arch.h"

enum { MAX_FRAME_SIZE = 1 << 28 };

enum rule_kind {
    RULE_FROM_SP,       /* the CFA is the stack pointer + cfa_offset */
    RULE_FROM_FP,       /* the CFA is the frame pointer + cfa_offset */
    RULE_FROM_REGISTER, /* the CFA is the register `base` + cfa_offset */
    RULE_FROM_MEMORY,   /* the CFA is the word at `base` + base_slot, + cfa_offset */
    RULE_GENERAL,       /* it takes the whole row of CFI */
    RULE_OUTERMOST,     /* there is no caller */
    RULE_NO_BINARY,
    RULE_NOT_CODE,
};

struct rule {
    int32_t cfa_offset;
    /* Where the return address and the frame pointer are saved, from the CFA. 0 means that it is
     * still in its register. */
    union {
        int32_t return_slot;
        int32_t base_slot; /* for a rule with a base, whose return address is just below the CFA */
    };
    int32_t fp_slot;
    uint8_t kind, base;
    bool is_inferred : 1;    /* no table vouches for it, so the caller that it gives is checked */
    bool is_assumed : 1;     /* nor does anything else: it is a frame record, for lack of better */
    bool is_confirmed : 1;   /* it was assumed, until a stack bore it out */
    bool has_record : 1;     /* the frame pointer points at this function's frame record */
    bool is_implausible : 1; /* no call returns to this address */
    bool is_unchecked : 1;   /* that has not been asked, for it takes a look at the code */
    bool is_entered : 1;     /* a return comes here as into a new function: the ip is exact */
    bool interrupts : 1;     /* the caller was interrupted, and made no call */
};

/* For a function that keeps a frame record. */
static inline struct rule rule_of_frame_record(const struct arch *arch) {
    int32_t word = arch->word_size;
    return (struct rule){.kind = RULE_FROM_FP,
                         .cfa_offset = 2 * word,
                         .return_slot = -word,
                         .fp_slot = -2 * word,
                         .is_inferred = true,
                         .has_record = true};
}

static inline struct rule rule_of_assumed_record(const struct arch *arch) {
    struct rule rule = rule_of_frame_record(arch);
    rule.is_assumed = true;
    return rule;
}

/* An address of code in a binary that is at hand, or else in a piece of generated code. */
struct site {
    const struct arch *arch;
    struct binary *binary;
    const struct image *image;
    uint64_t vaddr;
    bool is_exact; /* else it is a return address */
    struct cursor piece;
    uint64_t piece_vaddr;
};

static inline struct cursor site_code(const struct site *site, uint64_t vaddr) {
    if (site->image)
        return image_at(site->image, vaddr);
    struct cursor code = site->piece;
    cursor_seek(&code, vaddr - site->piece_vaddr);
    return code;
}

/* What RULE_GENERAL stands for. */
struct full_rule {
    struct cfi_row row;
    uint64_t return_column;
    bool interrupts;
    bool is_amid_function; /* so the site is no trampoline, and no function's start */
    uint64_t amid_until;   /* and nor are those that follow it up to here */
};

/* The instructions around a site's that have its rule too, but for `is_unchecked`, which is set for
 * return addresses. They lie up to `before` bytes ahead of it, and less than `after` past it. */
struct reach {
    uint64_t before, after;
};

/* These are slow: their results belong in a cache. `reach` is left as it is if none is known. */
struct rule rule_at(const struct site *site, struct reach *reach);
bool full_rule_at(const struct site *site, struct full_rule *rule);

struct rule rule_of_row(const struct arch *arch, const struct full_rule *full);

/* Works the rule out from the instructions, for code that no table describes. */
struct rule rule_from_code(const struct site *site);

/* Two of its ways, which need only the code between the site and a return. The first takes in the
 * second. Both return false if they find none. */
bool rule_from_return(const struct site *site, struct rule *rule);
bool rule_from_trace(const struct site *site, struct rule *rule);

/* Whether the code at the site goes straight on to end the program or the thread. */
bool site_is_dead_end(const struct site *site);

/* For code whose CFI goes by a frame pointer that is not known, as in a thread that was read
 * without stopping it. Returns false if the size of the frame varies. */
bool rule_without_fp(const struct site *site, struct rule *rule);
