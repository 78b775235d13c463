/* Unwinds code that has no CFI by following its instructions: on from the site to a return, or from
 * the start of its function to the site. Every way between two addresses of a function moves the
 * stack pointer by the same amount. */
#include "unwind/rule.h"

enum { MAX_PATHS = 128, MAX_INSTRUCTIONS = 2048 };

/* The slots and the stack pointer count from the stack pointer where the search began. */
struct path {
    uint64_t vaddr;
    int64_t sp;
    struct transfer fp, link; /* the first save, or the last restore from elsewhere */
    bool is_after_call, has_entered_frame;
};

/* Paths are taken in the order in which they are found, so that a short one wins. */
struct search {
    const struct site *site;
    bool is_from_start;
    bool passes_frame; /* and goes on counting where the code has set up its frame pointer */
    struct path paths[MAX_PATHS];
    size_t count;
    int instructions_left;
    struct rule rule;
    bool has_odd_frame; /* at the end of the last path, the frame pointer may point at no record */
};

static void add_path(struct search *search, struct path path, uint64_t vaddr) {
    for (size_t i = 0; i < search->count; i++)
        if (search->paths[i].vaddr == vaddr)
            return;
    path.vaddr = vaddr;
    if (search->count < MAX_PATHS)
        search->paths[search->count++] = path;
}

static void follow_transfer(struct transfer *known, struct transfer next, int64_t sp) {
    next.slot += sp;
    bool undoes_save = known->kind == TRANSFER_SAVE && known->slot == next.slot;
    if ((next.kind == TRANSFER_SAVE && known->kind == TRANSFER_NONE) ||
        (next.kind == TRANSFER_RESTORE && !undoes_save))
        *known = next;
}

/* How much of a frame its caller has pushed. */
static int64_t call_size(const struct arch *arch) {
    return arch->link ? 0 : arch->word_size;
}

/* A frame lies from `sp` up to `cfa`. It holds what was saved on the way to the site, or what is
 * restored on the way from it. */
static bool describe_frame(struct search *search, const struct path *path, int64_t sp,
                           int64_t cfa) {
    const struct arch *arch = search->site->arch;
    if (cfa - sp < call_size(arch) || cfa - sp > MAX_FRAME_SIZE)
        return false;
    unsigned kind = search->is_from_start ? TRANSFER_SAVE : TRANSFER_RESTORE;
    struct rule rule = {.kind = RULE_FROM_SP, .cfa_offset = cfa - sp, .is_inferred = true};
    if (path->fp.kind == kind && path->fp.slot >= sp && path->fp.slot < cfa)
        rule.fp_slot = path->fp.slot - cfa;
    if (path->link.kind == kind && path->link.slot >= sp && path->link.slot < cfa)
        rule.return_slot = path->link.slot - cfa;
    if (!arch->link)
        rule.return_slot = -arch->word_size;
    rule.has_record = rule.fp_slot && rule.return_slot == rule.fp_slot + arch->word_size;
    search->rule = rule;
    return true;
}

static bool begins_function(const struct instruction *instruction) {
    return instruction->flow == FLOW_ENTERS_FRAME || instruction->fp.kind == TRANSFER_SAVE ||
           instruction->link.kind == TRANSFER_SAVE;
}

/* Returns whether the instruction at which a path stops gives the rule. */
static bool end_path(struct search *search, const struct path *path, int flow) {
    const struct arch *arch = search->site->arch;
    if (search->is_from_start) {
        search->rule = rule_of_frame_record(arch);
        return flow == FLOW_ENTERS_FRAME && path->sp == -arch->word_size;
    }
    if (flow == FLOW_ENTERS_FRAME)
        return describe_frame(search, path, 0, path->sp + 2 * arch->word_size);
    if (flow == FLOW_LEAVES_FRAME) {
        search->rule = rule_of_frame_record(arch);
        return path->fp.kind != TRANSFER_SAVE;
    }
    bool has_lost_link = arch->link && path->is_after_call && path->link.kind == TRANSFER_NONE;
    return flow == FLOW_RETURN && !has_lost_link &&
           describe_frame(search, path, 0, path->sp + call_size(arch));
}

/* A plain frame is entered just after the frame pointer is saved, and left just to return. */
static bool is_odd_frame(const struct arch *arch, const struct path *path, int flow,
                         struct cursor rest) {
    if (flow != FLOW_LEAVES_FRAME)
        return flow == FLOW_ENTERS_FRAME && path->fp.kind != TRANSFER_SAVE;
    struct instruction next = arch->decode(&rest);
    if (next.fp.kind == TRANSFER_RESTORE)
        next = arch->decode(&rest);
    return next.flow != FLOW_RETURN;
}

static bool follow_path(struct search *search, struct path path) {
    const struct site *site = search->site;
    struct cursor code = site_code(site, path.vaddr);
    while (search->instructions_left-- > 0) {
        if (search->is_from_start && path.vaddr == site->vaddr)
            return path.has_entered_frame == search->passes_frame &&
                   describe_frame(search, &path, path.sp, call_size(site->arch));
        size_t start = code.at;
        struct instruction instruction = site->arch->decode(&code);
        /* A call that never returns is followed by another function. */
        if (path.is_after_call && begins_function(&instruction))
            return false;
        if (instruction.flow == FLOW_ENTERS_FRAME && search->passes_frame) {
            path.has_entered_frame = true;
            instruction.flow = FLOW_NEXT;
        }
        /* With more than a frame record on the stack, the frame pointer is a plain register. */
        if (instruction.flow == FLOW_ENTERS_FRAME && search->is_from_start && !site->arch->link &&
            path.sp != -site->arch->word_size)
            instruction.flow = FLOW_NEXT;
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
        if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_BRANCH) {
            search->has_odd_frame = is_odd_frame(site->arch, &path, instruction.flow, code);
            return end_path(search, &path, instruction.flow);
        }
    }
    return false;
}

static bool search_on(struct search *search, struct path first, struct rule *rule) {
    add_path(search, first, first.vaddr);
    for (size_t i = 0; i < search->count; i++) {
        if (follow_path(search, search->paths[i])) {
            *rule = search->rule;
            return true;
        }
    }
    return false;
}

static bool search_from(const struct site *site, struct path first, bool is_from_start,
                        struct rule *rule) {
    struct search search = {site, is_from_start, .instructions_left = MAX_INSTRUCTIONS};
    return search_on(&search, first, rule);
}

bool rule_from_return(const struct site *site, struct rule *rule) {
    struct path first = {site->vaddr, .is_after_call = !site->is_exact};
    struct search search = {site, .instructions_left = MAX_INSTRUCTIONS};
    if (!search_on(&search, first, rule))
        return rule_from_trace(site, rule);
    struct rule traced;
    if (search.has_odd_frame && rule_from_trace(site, &traced) && traced.kind != RULE_FROM_SP &&
        !traced.has_record)
        *rule = traced;
    return true;
}

/* This takes a symbol. */
static bool search_from_start(const struct site *site, struct rule *rule) {
    uint64_t offset;
    struct place place;
    struct path first = {0};
    return image_vaddr_to_offset(site->image, site->vaddr - !site->is_exact, &offset) &&
           binary_name(site->binary, offset, 0, 0, &place) && place.has_start &&
           image_offset_to_vaddr(site->image, place.function_start, &first.vaddr) &&
           search_from(site, first, true, rule);
}

bool rule_without_fp(const struct site *site, struct rule *rule) {
    struct cfi_function function;
    if (!binary_find_cfi(site->binary, site->vaddr - !site->is_exact, &function))
        return false;
    struct search search = {site, true, true, .instructions_left = MAX_INSTRUCTIONS};
    return search_on(&search, (struct path){function.start}, rule);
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
    struct cursor code = image_range(site->image, site->vaddr - REACH, REACH);
    const uint8_t *bytes = cursor_bytes(&code, REACH);
    return bytes && memmem(bytes, REACH, pattern->bytes, pattern->size);
}

bool site_is_dead_end(const struct site *site) {
    enum { MAX_STEPS = 8 };
    struct cursor code = site_code(site, site->vaddr);
    struct instruction instruction = {FLOW_NEXT};
    for (int i = 0; i < MAX_STEPS && instruction.flow == FLOW_NEXT && !instruction.sp_change; i++)
        instruction = site->arch->decode(&code);
    struct rule rule;
    return instruction.flow == FLOW_CALL &&
           (site->arch->decode(&code).traps || !rule_from_return(site, &rule));
}

/* A coroutine's trampoline calls its function without a frame, and traps if that returns. */
static bool is_in_trampoline(const struct site *site, const struct rule *rule) {
    struct cursor code = site_code(site, site->vaddr);
    return !site->is_exact && rule->kind == RULE_FROM_SP &&
           rule->cfa_offset == call_size(site->arch) && site->arch->decode(&code).traps;
}

struct rule rule_from_code(const struct site *site) {
    struct rule rule, surer;
    bool returns = rule_from_return(site, &rule);
    if (returns && (site->is_exact || rule.kind != RULE_FROM_SP))
        return rule;
    if (is_in_entry_code(site) || (!returns && !site->is_exact && has_just_cleared_fp(site)))
        return (struct rule){.kind = RULE_OUTERMOST};
    /* The call before the site may be one that never returns. */
    if (search_from_start(site, &surer))
        return is_in_trampoline(site, &surer) ? (struct rule){.kind = RULE_OUTERMOST} : surer;
    return returns ? rule : rule_of_assumed_record(site->arch);
}
