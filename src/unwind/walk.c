/* The common way up a stack: only the ip, the stack pointer and the frame pointer are tracked. */
#include "unwind/walk.h"

enum { MAX_FULL_RULES = 256, MAX_SCANS = 1024 };

/* A signature takes the bits above the address space, whose size differs between kernels. No
 * mapped address is harmed by keeping just the bits that the highest one needs. */
uint64_t walk_address_mask(const struct arch *arch, const struct space *space) {
    enum { MAX_ADDRESS_BITS = 52 };
    if (!arch->signs_return_addresses)
        return UINT64_MAX;
    size_t count = space_search(space, UINT64_C(1) << MAX_ADDRESS_BITS);
    uint64_t highest = count ? space->mappings.items[count - 1].end - 1 : 0;
    return highest ? UINT64_MAX >> __builtin_clzll(highest) : 0;
}

/* Each frame says where the next one lies, so without this the walk waits for memory at each. */
static inline void prefetch_stack(struct walk *walk, uint64_t sp) {
    enum { AHEAD = 1536 };
    uint64_t at = sp - walk->stack_start, end = MIN(at + AHEAD, walk->stack.size);
    for (at = MAX(at, walk->prefetched); at < end; at += CACHE_LINE)
        prefetch(walk->stack.bytes + at);
    walk->prefetched = at;
}

bool walk_start(struct walk *walk, const struct unwind_input *input) {
    const struct arch *arch = walk->arch;
    walk->space = input->space;
    walk->sample = input->sample;
    walk->guide = input->guide;
    walk->time = input->time;
    struct unwind_frame *leaf = &walk->frames[0];
    *leaf = (struct unwind_frame){.is_exact = true};
    if (!walk_sampled_register(walk, arch->ip, &leaf->ip) ||
        !walk_sampled_register(walk, arch->sp, &leaf->sp))
        return false;
    walk_sampled_register(walk, arch->fp, &leaf->fp);
    walk->count = 1;
    walk->stack = cursor_over(input->sample->stack, input->sample->stack_size, input->big_endian);
    walk->stack_start = leaf->sp;
    prefetch_stack(walk, leaf->sp);
    walk->address_mask = walk_address_mask(arch, input->space);
    walk->full_rules_left = MAX_FULL_RULES;
    walk->scans_left = MAX_SCANS;
    walk->rule = *rule_of_frame(walk->rules, arch, walk->space, leaf);
    return true;
}

static inline uint64_t cfa_of(const struct walk *walk, const struct unwind_frame *frame) {
    const struct rule *rule = &walk->rule;
    if (rule->kind == RULE_FROM_FP)
        return frame->fp + rule->cfa_offset;
    if (walk->sp_is_rough && rule->has_record)
        return frame->fp - rule->fp_slot;
    return frame->sp + rule->cfa_offset;
}

static inline bool short_step(struct walk *walk, struct unwind_frame *caller) {
    const struct rule *rule = &walk->rule;
    const struct unwind_frame *frame = &walk->frames[walk->count - 1];
    size_t word = walk->arch->word_size;
    uint64_t cfa = cfa_of(walk, frame);
    *caller = (struct unwind_frame){.sp = cfa, .fp = frame->fp, .is_exact = rule->interrupts};
    /* Stacks grow down, and only a function that has made no call can do without a frame. */
    if (cfa < frame->sp + !frame->is_exact)
        return false;
    if (rule->fp_slot && !was_popped(frame, cfa + rule->fp_slot))
        walk_load(walk, cfa + rule->fp_slot, word, &caller->fp);
    if (rule->return_slot)
        return walk_load(walk, cfa + rule->return_slot, word, &caller->ip);
    return frame->is_exact && walk_register(walk, walk->count - 1, walk->arch->link, &caller->ip);
}

static inline __attribute__((always_inline)) bool add_caller(struct walk *walk) {
    const struct rule *rule = &walk->rule;
    struct unwind_frame *caller = &walk->frames[walk->count];
    if (!(rule->kind > RULE_FROM_FP ? walk_general_step(walk, caller) : short_step(walk, caller)))
        return false;
    caller->ip &= walk->address_mask;
    prefetch_stack(walk, caller->sp);
    const struct rule *next = rule_of_frame(walk->rules, walk->arch, walk->space, caller);
    if (next->kind == RULE_NOT_CODE ||
        (rule->is_inferred && walk_is_implausible(walk, caller, next))) {
        walk->has_met_end =
            !caller->ip && !caller->fp && !rule->is_inferred && !caller[-1].is_exact;
        return false;
    }
    caller->is_exact |= next->is_entered;
    walk->sp_is_rough =
        walk->arch->record_floats && rule->is_inferred && rule->kind == RULE_FROM_FP;
    walk->rule = *next;
    walk->count++;
    return true;
}

bool walk_step(struct walk *walk) {
    return add_caller(walk);
}

static enum guidance add_guided_caller(struct walk *walk) {
    struct unwind_frame *caller = &walk->frames[walk->count];
    enum guidance guidance = walk->guide->step(walk->guide->context, caller - 1, caller);
    if (guidance != GUIDE_FOUND)
        return guidance;
    const struct rule *next = rule_of_frame(walk->rules, walk->arch, walk->space, caller);
    if (next->kind == RULE_NOT_CODE)
        return GUIDE_LOST;
    caller->is_exact |= next->is_entered;
    walk->rule = *next;
    walk->count++;
    return GUIDE_FOUND;
}

/* /proc shows only the ip and the stack pointer of a sleeping thread. */
static bool do_without_fp(struct walk *walk) {
    const struct unwind_frame *frame = &walk->frames[walk->count - 1];
    struct site site;
    uint64_t fp;
    return walk->rule.kind == RULE_FROM_FP && !walk->rule.is_inferred && !frame->fp &&
           !walk_sampled_register(walk, walk->arch->fp, &fp) &&
           site_of_frame(walk->arch, walk->space, frame, &site) &&
           rule_without_fp(&site, &walk->rule);
}

static perch_stack_state state_of_failure(const struct walk *walk) {
    if (walk->has_met_end && walk_sampled_register(walk, walk->arch->fp, &(uint64_t){0}))
        return PERCH_STACK_COMPLETE;
    const struct unwind_frame *frame = &walk->frames[walk->count - 1];
    bool is_astray = walk->rule.is_inferred && walk->rule.kind == RULE_FROM_FP &&
                     frame->fp - frame->sp > MAX_LIKELY_STACK_SIZE;
    return walk->ran_off_copy && !is_astray ? PERCH_STACK_CUT_BY_SIZE : PERCH_STACK_CUT;
}

/* A draft takes each assumed record for confirmed, and leaves word of that in the frame. */
static bool add_drafted_caller(struct walk *walk, perch_stack_state *state) {
    struct unwind_frame *frame = &walk->frames[walk->count - 1];
    bool is_shown = walk->rule.is_assumed && walk_owns_next_record(walk);
    if (walk->rule.is_assumed || walk->rule.is_confirmed) {
        frame->record = RECORD_PRESUMED;
        walk->has_assumed = true;
    }
    if (!add_caller(walk)) {
        *state = state_of_failure(walk);
        walk->is_void = *state != PERCH_STACK_CUT_BY_SIZE;
        return false;
    }
    if (is_shown) {
        frame->record = RECORD_SHOWN;
        rule_cache_confirm(walk->rules, walk->arch, walk->space, frame);
    }
    return true;
}

/* Returns false, and says why in `state`, if there is no caller to be found. */
static bool add_inferred_caller(struct walk *walk, perch_stack_state *state) {
    enum guidance guidance = walk->guide ? add_guided_caller(walk) : GUIDE_PASS;
    if (guidance != GUIDE_PASS) {
        *state = guidance == GUIDE_LOST ? PERCH_STACK_CUT : PERCH_STACK_CUT_BY_SIZE;
        return guidance == GUIDE_FOUND;
    }
    if (!walk->rule.is_assumed) {
        if (add_caller(walk))
            return true;
        if ((*state = state_of_failure(walk)) == PERCH_STACK_CUT_BY_SIZE)
            return false;
        /* The code was misread, or other code has taken its place. */
        walk->rule = rule_of_assumed_record(walk->arch);
    }
    if (walk_undescribed_step(walk))
        return true;
    *state = state_of_failure(walk);
    return false;
}

perch_stack_state walk_copy(struct walk *walk) {
    while (walk->rule.kind <= RULE_GENERAL) {
        if (walk->count == UNWIND_MAX_FRAMES)
            return PERCH_STACK_CUT_BY_DEPTH;
        walk->ran_off_copy = false;
        perch_stack_state state;
        if (walk->rule.is_inferred) {
            if (!(walk->is_draft ? add_drafted_caller : add_inferred_caller)(walk, &state))
                return state;
        } else if (!add_caller(walk) && !do_without_fp(walk)) {
            return state_of_failure(walk);
        }
    }
    if (walk->rule.kind == RULE_OUTERMOST)
        return PERCH_STACK_COMPLETE;
    return walk->rule.kind == RULE_NO_BINARY ? PERCH_STACK_CUT_NO_BINARY : PERCH_STACK_CUT;
}
