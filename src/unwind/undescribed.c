/* The step from a frame that no table describes, and whose instructions are not at hand.
 *
 * If its function keeps no frame record, the frame pointer is an outer function's, and following it
 * skips callers. But the frame's own return address then lies below that record. So a record is
 * believed once the stack below it has been seen to hold no return address. If it does hold one,
 * that may also be left over from an earlier call, and the stack cannot count as complete. */
#include "binary/generated.h"
#include "unwind/generated.h"
#include "unwind/walk.h"

/* For so long, what was read of a running process's code is taken to hold. */
#define LOOK_INTERVAL (NS_PER_SECOND / 10)

enum { MAX_TRIAL_STEPS = 8, MAX_TRIAL_FPS = 6 };

static struct unwind_frame *last_frame(const struct walk *walk) {
    return &walk->frames[walk->count - 1];
}

static const struct mapping *mapping_of_last(const struct walk *walk) {
    return space_find(walk->space, last_frame(walk)->ip - !last_frame(walk)->is_exact);
}

static bool is_generated(const struct mapping *mapping) {
    return mapping && mapping->binary->key.kind == BINARY_JIT;
}

static bool load_word(const struct walk *walk, uint64_t address, uint64_t *value) {
    struct cursor stack = walk->stack;
    cursor_seek(&stack, address - walk->stack_start);
    *value = cursor_unsigned(&stack, walk->arch->word_size);
    return !stack.failed;
}

static bool points_up(uint64_t value, uint64_t slot) {
    return value - slot - 1 < MAX_LIKELY_STACK_SIZE;
}

/* The mapping of a word that may be a return address, or NULL. */
static const struct mapping *may_return_to(const struct walk *walk, uint64_t ip) {
    const struct mapping *mapping =
        ip > walk->space->mappings.items[0].start ? space_find(walk->space, ip - 1) : NULL;
    struct site site;
    if (!mapping || !mapping->executable)
        return NULL;
    bool is_readable = site_of_frame(walk->arch, walk->space, &(struct unwind_frame){ip}, &site);
    return !is_readable || walk->arch->follows_call(site.image, site.vaddr) ? mapping : NULL;
}

/* Steps `*slot` on to the first such word below `end`. */
static const struct mapping *next_return(const struct walk *walk, uint64_t *slot, uint64_t end,
                                         uint64_t *ip) {
    for (; *slot < end && load_word(walk, *slot, ip); *slot += walk->arch->word_size) {
        const struct mapping *mapping = may_return_to(walk, *ip &= walk->address_mask);
        if (mapping)
            return mapping;
    }
    return NULL;
}

/* Generated code */

static bool is_due(const struct walk *walk, uint64_t *next_look) {
    if (walk->time < *next_look)
        return false;
    *next_look = walk->time + LOOK_INTERVAL;
    return true;
}

/* The process may have ended since the last look, which then still holds. */
static bool find_description(const struct walk *walk, const struct mapping *mapping,
                             struct generated_site *known) {
    const struct unwind_frame *frame = last_frame(walk);
    uint32_t version = binary_version(mapping->binary, frame->ip - !frame->is_exact, walk->time);
    if (version != known->version)
        *known = (struct generated_site){known->key, .version = version};
    struct rule rule;
    if (is_due(walk, &known->next_look) &&
        rule_of_generated(walk->arch, mapping, frame->ip, frame->is_exact, version, &rule)) {
        known->rule = rule;
        known->has_rule = true;
    }
    return known->has_rule;
}

static bool lies_in_function(const struct walk *walk, const struct mapping *mapping, uint64_t ip) {
    struct generated_site *known =
        rule_cache_site(walk->rules, walk->arch, mapping, &(struct unwind_frame){ip});
    if (known && !known->is_listed && is_due(walk, &known->next_listing))
        known->is_listed = binary_may_return_to(mapping->binary, ip, walk->time);
    return known && known->is_listed;
}

/* Scanning */

/* Whether native code's own rules lead on from a caller, which they seldom do from a stale word. */
static bool leads_on(const struct walk *walk, struct unwind_frame caller) {
    struct unwind_frame frames[MAX_TRIAL_STEPS + 1] = {caller};
    struct walk trial = *walk;
    trial.frames = frames;
    trial.count = 1;
    trial.sp_is_rough = trial.ran_off_copy = false;
    trial.rule = *rule_of_frame(walk->rules, walk->arch, walk->space, &caller);
    while (trial.count <= MAX_TRIAL_STEPS && trial.rule.kind <= RULE_FROM_FP &&
           !trial.rule.is_assumed)
        if (!walk_step(&trial) || walk_is_implausible(&trial, last_frame(&trial), &trial.rule))
            return trial.rule.kind == RULE_OUTERMOST || (trial.ran_off_copy && trial.count > 2);
    return trial.rule.kind == RULE_OUTERMOST || trial.count > 1;
}

/* The frame pointer may have been saved anywhere on the way, and then used for something else. */
static bool find_native_fp(const struct walk *walk, uint64_t slot, struct unwind_frame *caller) {
    if (leads_on(walk, *caller))
        return true;
    size_t word = walk->arch->word_size, tries = 0;
    for (uint64_t at = slot - word;
         at >= last_frame(walk)->sp && tries < MAX_TRIAL_FPS && load_word(walk, at, &caller->fp);
         at -= word) {
        if (points_up(caller->fp, slot) && (tries++, leads_on(walk, *caller)))
            return true;
    }
    return false;
}

/* What a function without a record left behind can end just where the frame's own record does. */
static bool ends_at_record(const struct walk *walk, const struct unwind_frame *caller) {
    const struct rule *rule = rule_of_frame(walk->rules, walk->arch, walk->space, caller);
    return rule->kind == RULE_FROM_SP && !rule->has_record &&
           caller->sp + rule->cfa_offset == caller->fp + 2 * (uint64_t)walk->arch->word_size;
}

static bool is_caller_at(const struct walk *walk, const struct mapping *mapping, uint64_t slot,
                         struct unwind_frame *caller) {
    caller->sp = slot + walk->arch->word_size;
    caller->fp = last_frame(walk)->fp;
    if (is_generated(mapping))
        return lies_in_function(walk, mapping, caller->ip);
    return !ends_at_record(walk, caller) && find_native_fp(walk, slot, caller);
}

static bool scan(struct walk *walk, uint64_t end) {
    struct unwind_frame caller = {0};
    const struct mapping *mapping;
    for (uint64_t slot = last_frame(walk)->sp;
         walk->scans_left > 0 && (mapping = next_return(walk, &slot, end, &caller.ip));
         slot += walk->arch->word_size) {
        walk->scans_left--;
        if (is_caller_at(walk, mapping, slot, &caller)) {
            walk->frames[walk->count++] = caller;
            walk->rule = *rule_of_frame(walk->rules, walk->arch, walk->space, &caller);
            walk->sp_is_rough = walk->arch->record_floats;
            return walk->has_scanned = true;
        }
    }
    return false;
}

/* Judging a frame record */

/* In code that keeps records, what is left over has the saved frame pointer below it, or returns to
 * a place that is known to have a record. This looks for a word of which neither holds. */
static bool has_lone_return(const struct walk *walk) {
    const struct unwind_frame *frame = last_frame(walk);
    size_t word = walk->arch->word_size;
    struct unwind_frame caller = {0};
    const struct mapping *mapping;
    for (uint64_t slot = frame->sp, below;
         (mapping = next_return(walk, &slot, frame->fp, &caller.ip)); slot += word) {
        if (slot > frame->sp && load_word(walk, slot - word, &below) && points_up(below, slot))
            continue;
        struct rule rule = *rule_of_frame(walk->rules, walk->arch, walk->space, &caller);
        bool may_lack_record = is_generated(mapping) ? rule.is_assumed : !rule.has_record;
        if (may_lack_record && is_caller_at(walk, mapping, slot, &caller))
            return true;
    }
    return false;
}

static bool lacks_records(const struct walk *walk, const struct mapping *mapping) {
    return is_generated(mapping) && rule_cache_votes(walk->rules, mapping->binary) < 0;
}

/* A runtime mostly keeps records everywhere or nowhere, so each address has a vote on it. */
static void vote_against(struct walk *walk, const struct mapping *mapping) {
    const struct unwind_frame *frame = last_frame(walk);
    struct generated_site *known = rule_cache_site(walk->rules, walk->arch, mapping, frame);
    if (!known || known->has_voted)
        return;
    known->has_voted = true;
    if (known->has_rule ? !known->rule.has_record : has_lone_return(walk))
        rule_cache_vote(walk->rules, mapping->binary, -1);
}

static bool take_step(struct walk *walk, struct rule rule) {
    walk->rule = rule;
    walk->ran_off_copy = false;
    return walk_step(walk);
}

static bool step_by_description(struct walk *walk, const struct mapping *mapping) {
    struct generated_site *known =
        rule_cache_site(walk->rules, walk->arch, mapping, last_frame(walk));
    if (!known || !find_description(walk, mapping, known))
        return false;
    struct rule rule = known->rule;
    if (rule.kind == RULE_FROM_FP && rule.has_record)
        rule_cache_confirm(walk->rules, walk->arch, walk->space, last_frame(walk));
    else
        vote_against(walk, mapping);
    return take_step(walk, rule);
}

static bool has_likely_fp(const struct walk *walk) {
    return last_frame(walk)->fp - last_frame(walk)->sp < MAX_LIKELY_STACK_SIZE;
}

/* Where records float, the frame's bounds are not known. That ABI asks for records, though. */
bool walk_owns_next_record(const struct walk *walk) {
    uint64_t slot = last_frame(walk)->sp, ip;
    return walk->arch->record_floats ||
           (has_likely_fp(walk) && !next_return(walk, &slot, last_frame(walk)->fp, &ip));
}

static bool step_in_doubt(struct walk *walk, const struct mapping *mapping) {
    if (is_generated(mapping) && has_likely_fp(walk))
        vote_against(walk, mapping);
    bool doubts_record = walk->has_scanned || lacks_records(walk, mapping);
    if (doubts_record && has_likely_fp(walk) && scan(walk, last_frame(walk)->fp))
        return true;
    walk->may_lack_callers = true;
    if (take_step(walk, rule_of_assumed_record(walk->arch)))
        return true;
    return !(walk->ran_off_copy && has_likely_fp(walk)) && scan(walk, UINT64_MAX);
}

bool walk_undescribed_step(struct walk *walk) {
    const struct unwind_frame *frame = last_frame(walk);
    const struct mapping *mapping = mapping_of_last(walk);
    if (walk_owns_next_record(walk)) {
        if (walk_step(walk)) {
            rule_cache_confirm(walk->rules, walk->arch, walk->space, frame);
            return true;
        }
        if (walk->ran_off_copy && has_likely_fp(walk))
            return false;
    }
    if (is_generated(mapping) && step_by_description(walk, mapping))
        return true;
    bool is_described_past_copy = walk->ran_off_copy && !walk->rule.is_assumed;
    return !is_described_past_copy && step_in_doubt(walk, mapping);
}

bool walk_doubts_chain(const struct walk *walk) {
    return walk->rule.is_assumed && lacks_records(walk, mapping_of_last(walk));
}
