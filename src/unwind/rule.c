/* Gets a rule from the best source that a binary has: Go's table, CFI, or else the code. */
#include "unwind/rule.h"

/* A call may be the last instruction of its function. */
static uint64_t vaddr_within(const struct site *site) {
    return site->vaddr - !site->is_exact;
}

static bool starts_function(const struct site *site) {
    struct cfi_function function;
    return binary_find_cfi(site->binary, site->vaddr, &function) && function.start == site->vaddr;
}

/* aarch64's vDSO, musl and Go do not describe their signal frames. */
static bool is_signal_return(const struct site *site) {
    const struct code_pattern *pattern = &site->arch->signal_return;
    for (size_t done = 0; done <= (site->is_exact ? pattern->size : 0); done++) {
        struct cursor code = image_range(site->image, site->vaddr - done, pattern->size);
        const uint8_t *bytes = cursor_bytes(&code, pattern->size);
        if (bytes && memcmp(bytes, pattern->bytes, pattern->size) == 0)
            return done < pattern->size || !starts_function(site);
    }
    return false;
}

static void describe_signal_return(const struct arch *arch, struct full_rule *rule) {
    *rule = (struct full_rule){.return_column = arch->ip, .interrupts = true};
    rule->row.cfa = (struct cfi_rule){CFI_IS_REGISTER, .number = arch->sp};
    for (size_t i = 0; i < arch->register_count; i++)
        rule->row.registers[i] = (struct cfi_rule){CFI_AT_OFFSET, .offset = arch->signal_slots[i]};
}

bool full_rule_at(const struct site *site, struct full_rule *rule) {
    enum { LONGEST_TRAMPOLINE = 64 };
    struct cfi_function function;
    bool has_cfi = binary_find_cfi(site->binary, vaddr_within(site), &function);
    /* Most sites are of this kind, and their code need not be read from the file. */
    rule->is_amid_function = has_cfi && !function.is_signal_frame && site->vaddr < function.end &&
                             function.end - function.start > LONGEST_TRAMPOLINE;
    if (!rule->is_amid_function && is_signal_return(site)) {
        describe_signal_return(site->arch, rule);
        return true;
    }
    if (!has_cfi)
        return false;
    rule->amid_until = MIN(function.end - 1, function.next_start);
    rule->return_column = function.return_column;
    rule->interrupts = function.is_signal_frame;
    return cfi_row_at(&function, vaddr_within(site), &rule->row);
}

static bool shorten_slot(const struct cfi_rule *rule, int32_t *slot) {
    *slot = rule->kind == CFI_AT_OFFSET ? (int32_t)rule->offset : 0;
    return rule->kind == CFI_SAME || (*slot && *slot == rule->offset);
}

struct rule rule_of_row(const struct arch *arch, const struct full_rule *full) {
    const struct cfi_rule *cfa = &full->row.cfa, *fp = &full->row.registers[arch->fp];
    const struct cfi_rule *return_address = &full->row.registers[full->return_column];
    if (return_address->kind == CFI_UNDEFINED)
        return (struct rule){.kind = RULE_OUTERMOST};
    if (full->interrupts)
        return (struct rule){.kind = RULE_GENERAL, .is_entered = true};

    struct rule rule = {.kind = cfa->number == arch->sp ? RULE_FROM_SP : RULE_FROM_FP,
                        .cfa_offset = (int32_t)cfa->offset};
    bool is_short = cfa->kind == CFI_IS_REGISTER && rule.cfa_offset == cfa->offset &&
                    (cfa->number == arch->sp || cfa->number == arch->fp) &&
                    full->row.registers[arch->sp].kind == CFI_SAME &&
                    shorten_slot(fp, &rule.fp_slot) &&
                    shorten_slot(return_address, &rule.return_slot) &&
                    (rule.return_slot || full->return_column == arch->link);
    /* GCC describes the record of a realigned frame with an expression. */
    if (!is_short)
        return (struct rule){.kind = RULE_GENERAL, .has_record = fp->kind == CFI_AT_EXPRESSION};

    bool slots_adjoin = rule.fp_slot && rule.return_slot == (int64_t)rule.fp_slot + arch->word_size;
    rule.has_record = slots_adjoin && (rule.kind == RULE_FROM_FP || arch->record_floats);
    return rule;
}

static bool is_named(const struct go_frame *frame, const char *name) {
    return frame->function && strcmp(frame->function, name) == 0;
}

/* Go's table is in stripped binaries too, and unlike its CFI it tells where stacks begin. */
static struct rule rule_of_go(const struct arch *arch, const struct go_frame *frame) {
    /* The scheduler starts afresh on the thread's own stack with mcall and morestack. */
    if ((frame->is_top && !is_named(frame, "runtime.sigtramp")) ||
        is_named(frame, "runtime.mcall") || is_named(frame, "runtime.morestack"))
        return (struct rule){.kind = RULE_OUTERMOST};
    if (frame->writes_sp)
        return rule_of_frame_record(arch);

    int32_t word = arch->word_size, size = (int32_t)MIN(frame->size, INT32_MAX / 2);
    struct rule rule = {.kind = RULE_FROM_SP, .has_record = size > 0 && word == 8};
    rule.cfa_offset = arch->link ? size : size + word;
    rule.return_slot = arch->link ? -size : -word;
    rule.fp_slot = rule.has_record ? rule.return_slot - word : 0;
    rule.interrupts = is_named(frame, "runtime.asyncPreempt") && !arch->link;
    return rule;
}

struct rule rule_at(const struct site *site, struct reach *reach) {
    struct go_frame go_frame;
    if (binary_go_frame(site->binary, vaddr_within(site), &go_frame) && !is_signal_return(site))
        return rule_of_go(site->arch, &go_frame);

    struct full_rule full;
    bool has_cfi = full_rule_at(site, &full);
    struct rule rule = has_cfi ? rule_of_row(site->arch, &full) : rule_from_code(site);
    uint64_t vaddr = vaddr_within(site);
    if (has_cfi && full.is_amid_function && vaddr < full.amid_until)
        *reach = (struct reach){vaddr - full.row.start, MIN(full.row.end, full.amid_until) - vaddr};
    rule.is_unchecked = has_cfi && full.is_amid_function && !site->is_exact;
    if (site->is_exact || rule.is_entered || rule.is_unchecked ||
        site->arch->follows_call(site->image, site->vaddr))
        return rule;
    /* Whoever made a coroutine's stack has put this address there: makecontext that of a
     * trampoline, and Boost that of code which exits. */
    if (starts_function(site) || (!has_cfi && site_is_dead_end(site)))
        rule = (struct rule){.kind = RULE_OUTERMOST, .is_entered = true};
    rule.is_implausible = true;
    return rule;
}
