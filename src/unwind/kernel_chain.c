/* Goes on past the copy of the stack with the chain that the kernel made by frame pointers.
 *
 * That chain silently skips the caller of a function that keeps no frame record. So it is entered
 * only at a record that the walk has reached too, and left at the first function without one. */
#include <linux/perf_event.h>

#include "unwind/walk.h"

/* The index of the first return address of the user's part, or else the chain's length. */
static size_t first_user_caller(const perch_record_sample *sample) {
    for (size_t i = 0; i + 1 < sample->chain_count; i++)
        if (sample->chain[i] == (uint64_t)PERF_CONTEXT_USER)
            return i + 2; /* past the marker and the sampled ip */
    return sample->chain_count;
}

/* Retraces the kernel's steps through the copy, to the entry that it read at `record`. */
static size_t entry_of_record(struct walk *walk, uint64_t record) {
    const perch_record_sample *sample = walk->sample;
    size_t word = walk->arch->word_size, at = first_user_caller(sample);
    for (uint64_t fp = walk->frames[0].fp, ip; at < sample->chain_count && fp != record; at++) {
        if (walk_load(walk, fp + word, word, &ip) && (ip ^ sample->chain[at]) & walk->address_mask)
            return sample->chain_count;
        if (!walk_load(walk, fp, word, &fp))
            return sample->chain_count;
    }
    return at;
}

static bool is_named(const struct walk *walk, const struct unwind_frame *frame, const char *name) {
    const struct mapping *mapping = space_find(walk->space, frame->ip - 1);
    struct place place;
    return mapping &&
           binary_name(mapping->binary, mapping_offset(mapping, frame->ip - 1), 0, 0, &place) &&
           place.frame_count && place.frames[0].function &&
           strcmp(place.frames[0].function, name) == 0;
}

/* The C library often keeps no frame records, so a whole chain ends in its start-up code. */
bool walk_is_in_start_up_code(const struct walk *walk) {
    const struct unwind_frame *last = &walk->frames[walk->count - 1];
    return walk->count > 1 &&
           (is_named(walk, last - 1, "main") || is_named(walk, last, "start_thread"));
}

perch_stack_state walk_kernel_chain(struct walk *walk, perch_stack_state state) {
    const perch_record_sample *sample = walk->sample;
    size_t at = entry_of_record(walk, walk->frames[walk->count - 1].fp);
    for (; at < sample->chain_count && walk->rule.has_record && !walk_doubts_chain(walk); at++) {
        if (walk->count == UNWIND_MAX_FRAMES)
            return PERCH_STACK_CUT_BY_DEPTH;
        struct unwind_frame caller = {.ip = sample->chain[at] & walk->address_mask,
                                      .is_exact = walk->rule.interrupts};
        struct rule rule = *rule_of_frame(walk->rules, walk->arch, walk->space, &caller);
        if (rule.kind == RULE_NOT_CODE ||
            (rule.kind != RULE_OUTERMOST && walk_is_implausible(walk, &caller, &rule)))
            break;
        if (walk->guide && rule.is_inferred)
            break; /* it would need the frame's content */
        caller.is_exact |= rule.is_entered;
        walk->may_lack_callers |= walk->rule.is_assumed && !walk->arch->record_floats;
        walk->frames[walk->count++] = caller;
        walk->rule = rule;
    }
    return walk->rule.kind == RULE_OUTERMOST ? PERCH_STACK_COMPLETE : state;
}
