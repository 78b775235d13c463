/* The walk up one sample's stack. */
#pragma once

#include "unwind/rule_cache.h"

/* A frame pointer that leads farther is more likely not one at all. */
enum { MAX_LIKELY_STACK_SIZE = 8 << 20 };

struct walk {
    const struct arch *arch;
    const struct space *space;
    const perch_record_sample *sample;
    const struct unwind_guide *guide;
    struct rule_cache *rules;
    uint64_t time;
    bool is_draft;
    struct cursor stack; /* the copy, which begins at stack_start */
    uint64_t stack_start;
    uint64_t prefetched;   /* bytes of the copy */
    uint64_t address_mask; /* takes the signature off a return address */

    struct unwind_frame *frames; /* with room for UNWIND_MAX_FRAMES */
    size_t count;
    struct rule rule;      /* of the last frame */
    bool sp_is_rough;      /* the last frame's stack pointer may be higher than it says */
    bool ran_off_copy;     /* the last step wanted a byte that the copy lacks */
    int full_rules_left;   /* bounds the work that damaged CFI can ask for */
    int scans_left;        /* likewise for a stack that is full of addresses of code */
    bool has_met_end;      /* the last step found the zeros with which a coroutine's stack begins */
    bool may_lack_callers; /* it has followed a frame pointer that may have skipped some */
    bool has_scanned;
    bool has_assumed; /* a draft has left word in a frame */
    bool is_void;     /* a draft has met what only the earlier stacks can decide */
};

/* Sets up the walk, whose `arch`, `rules` and `frames` are filled in, with the sampled frame.
 * Returns false if the sample has none. */
bool walk_start(struct walk *walk, const struct unwind_input *input);

/* The bits of a return address that are no signature. */
uint64_t walk_address_mask(const struct arch *arch, const struct space *space);

/* Adds callers for as long as the copy of the stack gives them, and says why it stopped. */
perch_stack_state walk_copy(struct walk *walk);

/* Adds the callers that the kernel found by frame pointers, as far as they can be trusted. They
 * have no stack pointer. `state` is why the walk has stopped, and the result likewise. */
perch_stack_state walk_kernel_chain(struct walk *walk, perch_stack_state state);

/* Whether the last frame is the one that calls `main` or a thread's function. */
bool walk_is_in_start_up_code(const struct walk *walk);

/* Both add the last frame's caller, or return false. The first goes by the walk's rule. The second
 * is for a rule that is only assumed. */
bool walk_step(struct walk *walk);
bool walk_undescribed_step(struct walk *walk);

/* Whether the stack shows that the next frame record is the last frame's own. */
bool walk_owns_next_record(const struct walk *walk);

/* Whether the last frame is of a runtime that has been seen to keep no frame records. */
bool walk_doubts_chain(const struct walk *walk);

/* Finds the last frame's caller by a rule that needs more than the stack and frame pointers. */
bool walk_general_step(struct walk *walk, struct unwind_frame *caller);

/* A register's value in a frame. */
bool walk_register(struct walk *walk, size_t frame_index, uint64_t number, uint64_t *value);
bool walk_sampled_register(const struct walk *walk, uint64_t number, uint64_t *value);

/* Whether no call returns to a frame, which has this rule. */
static inline bool walk_is_implausible(const struct walk *walk, const struct unwind_frame *frame,
                                       const struct rule *rule) {
    return rule->is_unchecked
               ? rule_cache_is_implausible(walk->rules, walk->arch, walk->space, frame)
               : rule->is_implausible;
}

static inline bool walk_load(struct walk *walk, uint64_t address, size_t size, uint64_t *value) {
    struct cursor stack = walk->stack;
    cursor_seek(&stack, address - walk->stack_start);
    *value = cursor_unsigned(&stack, size);
    if (stack.failed)
        walk->ran_off_copy = true;
    return !stack.failed;
}

/* An epilogue pops registers, and most CFI goes on saying that they are on the stack. */
static inline bool was_popped(const struct unwind_frame *frame, uint64_t slot_address) {
    return frame->is_exact && slot_address < frame->sp;
}
