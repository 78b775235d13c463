/* The general way up a stack, for signal frames, PLT stubs, realigned stacks and the like. Their
 * CFI may use any register, so a value is traced on demand to the inner frame that saved it. */
#include "unwind/walk.h"

/* A frame and its rules. */
struct scope {
    struct walk *walk;
    size_t index;
    struct full_rule rule;
};

bool walk_sampled_register(const struct walk *walk, uint64_t number, uint64_t *value) {
    const perch_registers *registers = &walk->sample->user_registers;
    if (number >= walk->arch->register_count)
        return false;
    uint64_t bit = UINT64_C(1) << walk->arch->perf_numbers[number];
    if (!(registers->mask & bit))
        return false;
    *value = registers->values[__builtin_popcountll(registers->mask & (bit - 1))];
    if (walk->arch->word_size == 4)
        *value = (uint32_t)*value;
    return true;
}

static bool open_scope(struct walk *walk, size_t index, struct scope *scope) {
    struct site site;
    scope->walk = walk;
    scope->index = index;
    return walk->full_rules_left-- > 0 &&
           site_of_frame(walk->arch, walk->space, &walk->frames[index], &site) &&
           full_rule_at(&site, &scope->rule);
}

static bool read_register(void *context, uint64_t number, uint64_t *value) {
    struct scope *scope = context;
    return walk_register(scope->walk, scope->index, number, value);
}

static bool read_memory(void *context, uint64_t address, size_t size, uint64_t *value) {
    struct scope *scope = context;
    return walk_load(scope->walk, address, size, value);
}

/* The number that a rule computes, which for some kinds is only the address of the value. */
static bool compute(struct scope *scope, const struct cfi_rule *rule, const uint64_t *cfa,
                    uint64_t *result) {
    const struct walk *walk = scope->walk;
    struct cfi_frame frame = {scope, read_register, read_memory, walk->arch->word_size,
                              walk->stack.big_endian};
    if (rule->kind == CFI_AT_EXPRESSION || rule->kind == CFI_IS_EXPRESSION)
        return cfi_evaluate(rule, &frame, cfa, result);
    if (cfa && (rule->kind == CFI_AT_OFFSET || rule->kind == CFI_IS_OFFSET))
        *result = *cfa;
    else if (rule->kind != CFI_IS_REGISTER || !read_register(scope, rule->number, result))
        return false;
    *result += rule->offset;
    return true;
}

static bool compute_cfa(struct scope *scope, uint64_t *cfa) {
    return compute(scope, &scope->rule.row.cfa, NULL, cfa);
}

/* The value that a register has in the frame's caller. */
static bool restore(struct scope *scope, uint64_t cfa, uint64_t number, uint64_t *value) {
    const struct cfi_rule *rule = &scope->rule.row.registers[number];
    if (rule->kind == CFI_SAME)
        return read_register(scope, number, value);
    uint64_t result;
    if (!compute(scope, rule, &cfa, &result))
        return false;
    if (rule->kind != CFI_AT_OFFSET && rule->kind != CFI_AT_EXPRESSION) {
        *value = result;
        return true;
    }
    if (rule->kind == CFI_AT_OFFSET && was_popped(&scope->walk->frames[scope->index], result))
        return read_register(scope, number, value);
    return read_memory(scope, result, scope->walk->arch->word_size, value);
}

bool walk_register(struct walk *walk, size_t frame_index, uint64_t number, uint64_t *value) {
    const struct arch *arch = walk->arch;
    const struct unwind_frame *frame = &walk->frames[frame_index];
    if (number == arch->ip || number == arch->sp || number == arch->fp) {
        *value = number == arch->ip ? frame->ip : number == arch->sp ? frame->sp : frame->fp;
        return true;
    }
    if (frame_index == 0 || number >= arch->register_count)
        return walk_sampled_register(walk, number, value);
    struct scope callee;
    uint64_t cfa;
    return open_scope(walk, frame_index - 1, &callee) && compute_cfa(&callee, &cfa) &&
           restore(&callee, cfa, number, value);
}

static bool step_from_base(struct walk *walk, struct unwind_frame *caller) {
    const struct unwind_frame *frame = &walk->frames[walk->count - 1];
    const struct rule *rule = &walk->rule;
    size_t word = walk->arch->word_size;
    uint64_t cfa;
    if (!walk_register(walk, walk->count - 1, rule->base, &cfa) ||
        (rule->kind == RULE_FROM_MEMORY && !walk_load(walk, cfa + rule->base_slot, word, &cfa)))
        return false;
    cfa += rule->cfa_offset;
    *caller = (struct unwind_frame){.sp = cfa, .fp = frame->fp};
    if (cfa - frame->sp - 1 >= MAX_LIKELY_STACK_SIZE)
        return false;
    if (rule->fp_slot)
        walk_load(walk, cfa + rule->fp_slot, word, &caller->fp);
    return walk_load(walk, cfa - word, word, &caller->ip);
}

bool walk_general_step(struct walk *walk, struct unwind_frame *caller) {
    if (walk->rule.kind != RULE_GENERAL)
        return step_from_base(walk, caller);
    const struct arch *arch = walk->arch;
    const struct unwind_frame *frame = &walk->frames[walk->count - 1];
    struct scope scope;
    uint64_t cfa;
    walk->full_rules_left++; /* the depth of the stack bounds these */
    if (!open_scope(walk, walk->count - 1, &scope) || !compute_cfa(&scope, &cfa))
        return false;
    const struct full_rule *rule = &scope.rule;
    *caller = (struct unwind_frame){.sp = cfa, .is_exact = rule->interrupts};
    if (rule->row.registers[arch->sp].kind != CFI_SAME &&
        !restore(&scope, cfa, arch->sp, &caller->sp))
        return false;
    if (!restore(&scope, cfa, arch->fp, &caller->fp))
        caller->fp = 0;
    bool is_in_register = rule->row.registers[rule->return_column].kind == CFI_SAME;
    if (is_in_register && (!frame->is_exact || rule->return_column == arch->ip))
        return false;
    /* The stack pointer may go anywhere here, for some of these frames switch stacks. */
    return restore(&scope, cfa, rule->return_column, &caller->ip) &&
           (caller->ip != frame->ip || caller->sp != frame->sp);
}
