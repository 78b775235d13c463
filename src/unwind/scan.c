/* Unwinds code that has no CFI, by following its instructions to a return. Whichever way it goes
 * from an address, a function takes the same amount off the stack. */
#include "unwind/rule.h"

enum { MAX_PATHS = 128, MAX_INSTRUCTIONS = 2048, MAX_FRAME_SIZE = 1 << 28 };

/* What has become of the caller's frame pointer or return address along a path. */
struct whereabouts {
    enum { UNTOUCHED, IN_REGISTER, IN_SLOT } kind;
    int64_t slot;
};

/* Its stack addresses count from the stack pointer at the site. */
struct path {
    uint64_t vaddr;
    int64_t sp;
    struct whereabouts fp, link;
    bool is_after_call;
};

/* Paths are taken in the order in which they are found, so that a near return wins. */
struct search {
    struct path paths[MAX_PATHS];
    size_t count;
    int instructions_left;
};

static void add_path(struct search *search, struct path path, uint64_t vaddr) {
    for (size_t i = 0; i < search->count; i++)
        if (search->paths[i].vaddr == vaddr)
            return;
    path.vaddr = vaddr;
    if (search->count < MAX_PATHS)
        search->paths[search->count++] = path;
}

static void follow_transfer(struct whereabouts *value, struct transfer transfer, int64_t sp) {
    if (transfer.kind == TRANSFER_SAVE && value->kind == UNTOUCHED)
        value->kind = IN_REGISTER;
    else if (transfer.kind == TRANSFER_RESTORE && value->kind != IN_REGISTER)
        *value = (struct whereabouts){IN_SLOT, sp + transfer.slot};
}

static int32_t slot_from_cfa(struct whereabouts value, int64_t cfa) {
    bool is_in_frame = value.kind == IN_SLOT && value.slot >= 0 && value.slot < cfa;
    return is_in_frame ? (int32_t)(value.slot - cfa) : 0;
}

static bool rule_at_return(const struct arch *arch, const struct path *path, struct rule *rule) {
    int64_t cfa = path->sp + (arch->link ? 0 : arch->word_size);
    bool has_lost_link = arch->link && path->is_after_call && path->link.kind == UNTOUCHED;
    if (path->sp < 0 || cfa > MAX_FRAME_SIZE || has_lost_link)
        return false;
    *rule = (struct rule){.kind = RULE_FROM_SP, .cfa_offset = (int32_t)cfa, .is_inferred = true};
    rule->return_slot = arch->link ? slot_from_cfa(path->link, cfa) : -arch->word_size;
    rule->fp_slot = slot_from_cfa(path->fp, cfa);
    rule->has_record = rule->fp_slot && rule->return_slot == rule->fp_slot + arch->word_size;
    return true;
}

static bool begins_function(const struct instruction *instruction) {
    return instruction->flow == FLOW_ENTERS_FRAME || instruction->fp.kind == TRANSFER_SAVE ||
           instruction->link.kind == TRANSFER_SAVE;
}

/* Returns whether the instruction at which a path stops gives the rule. */
static bool end_path(const struct arch *arch, struct path path, int flow, struct rule *rule) {
    if (flow == FLOW_ENTERS_FRAME) {
        path.sp += arch->word_size; /* as if the frame pointer were popped again */
        return rule_at_return(arch, &path, rule);
    }
    if (flow == FLOW_LEAVES_FRAME && path.fp.kind == UNTOUCHED) {
        *rule = rule_of_frame_record(arch);
        return true;
    }
    return flow == FLOW_RETURN && rule_at_return(arch, &path, rule);
}

static bool follow_path(const struct site *site, struct search *search, struct path path,
                        struct rule *rule) {
    struct cursor code = image_at(site->image, path.vaddr);
    while (search->instructions_left-- > 0) {
        size_t start = code.at;
        struct instruction instruction = site->arch->decode(&code);
        /* A call that never returns is followed by another function. */
        if (path.is_after_call && begins_function(&instruction))
            return false;
        follow_transfer(&path.fp, instruction.fp, path.sp);
        follow_transfer(&path.link, instruction.link, path.sp);
        path.sp += instruction.sp_change;
        if (instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_JUMP)
            add_path(search, path, path.vaddr + instruction.distance);
        path.vaddr += code.at - start;
        if (instruction.flow == FLOW_CALL) {
            path.is_after_call = true;
            add_path(search, path, path.vaddr);
        }
        if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_BRANCH)
            return end_path(site->arch, path, instruction.flow, rule);
    }
    return false;
}

/* Whether straight code leads from the binary's entry point to the site. */
static bool is_in_entry_code(const struct site *site) {
    enum { MAX_ENTRY_CODE_SIZE = 256 };
    uint64_t distance = site->vaddr - site->image->entry;
    if (!site->image->entry || distance > MAX_ENTRY_CODE_SIZE)
        return false;
    struct cursor code = image_at(site->image, site->image->entry);
    for (size_t end = code.at + distance; code.at < end;) {
        size_t start = code.at;
        struct instruction instruction = site->arch->decode(&code);
        bool is_trap = instruction.flow == FLOW_LOST && code.at - start < 2;
        if (code.failed || is_trap || instruction.flow == FLOW_RETURN ||
            instruction.flow == FLOW_JUMP || begins_function(&instruction))
            return false;
    }
    return true;
}

static bool has_just_cleared_fp(const struct site *site) {
    enum { REACH = 16 };
    const struct code_pattern *pattern = &site->arch->clear_fp;
    struct cursor code = image_at(site->image, site->vaddr - REACH);
    const uint8_t *bytes = cursor_bytes(&code, REACH);
    return bytes && memmem(bytes, REACH, pattern->bytes, pattern->size);
}

struct rule rule_from_code(const struct site *site) {
    struct search search = {.instructions_left = MAX_INSTRUCTIONS};
    add_path(&search, (struct path){.is_after_call = !site->is_exact}, site->vaddr);
    struct rule rule;
    for (size_t i = 0; i < search.count; i++)
        if (follow_path(site, &search, search.paths[i], &rule))
            return rule;
    if (is_in_entry_code(site) || (!site->is_exact && has_just_cleared_fp(site)))
        return (struct rule){.kind = RULE_OUTERMOST};
    return rule_of_frame_record(site->arch);
}
