/* Unwinds hand-written code that realigns its stack, and keeps the old stack pointer in another
 * register or in memory. It runs the code from the site to a return with symbols for values, and so
 * learns where the return address will come from. */
#include "unwind/rule.h"

enum { MAX_INSTRUCTIONS = 16384, MAX_BRANCHES = 128, MAX_STORES = 32, MAX_LOADS = 2 };

/* A register at the site, plus an offset; then for each load, what is there plus another. */
struct value {
    uint32_t base; /* from CFI_REGISTER_COUNT on, each stands for some value that is not known */
    uint32_t loads;
    int64_t offsets[MAX_LOADS + 1];
};

struct trace {
    const struct site *site;
    struct value registers[CFI_REGISTER_COUNT];
    uint32_t last_unknown;
    struct store {
        struct value address, value;
    } stores[MAX_STORES];
    size_t store_count;
    struct branch {
        uint64_t vaddr;
        bool was_taken;
    } branches[MAX_BRANCHES];
    size_t branch_count;
    bool has_called;
};

static struct value unknown(struct trace *trace) {
    return (struct value){CFI_REGISTER_COUNT + trace->last_unknown++};
}

static struct value plus(struct value value, int64_t offset) {
    value.offsets[value.loads] += offset;
    return value;
}

static struct store *find_store(struct trace *trace, struct value address) {
    for (size_t i = 0; i < trace->store_count; i++)
        if (memcmp(&trace->stores[i].address, &address, sizeof address) == 0)
            return &trace->stores[i];
    return NULL;
}

static void store(struct trace *trace, struct value address, struct value value) {
    struct store *slot = find_store(trace, address);
    if (!slot && trace->store_count < MAX_STORES)
        slot = &trace->stores[trace->store_count++];
    if (slot)
        *slot = (struct store){address, value};
}

static struct value load(struct trace *trace, struct value address) {
    const struct store *slot = find_store(trace, address);
    if (slot)
        return slot->value;
    return address.loads++ < MAX_LOADS ? address : unknown(trace);
}

static void apply_move(struct trace *trace, struct move move) {
    const struct arch *arch = trace->site->arch;
    struct value *registers = trace->registers, *sp = &registers[arch->sp];
    if (move.kind == MOVE_LEAVE) {
        *sp = registers[arch->fp];
        move = (struct move){MOVE_POP, arch->fp};
    }
    if (move.kind == MOVE_COPY) {
        registers[move.target] = plus(registers[move.source], move.offset);
    } else if (move.kind == MOVE_LOAD) {
        registers[move.target] = load(trace, plus(registers[move.source], move.offset));
    } else if (move.kind == MOVE_STORE && (move.target == arch->sp || move.target == arch->fp)) {
        store(trace, plus(registers[move.target], move.offset), registers[move.source]);
    } else if (move.kind == MOVE_PUSH) {
        store(trace, plus(*sp, -arch->word_size), registers[move.source]);
        *sp = plus(*sp, -arch->word_size);
    } else if (move.kind == MOVE_POP) {
        struct value top = load(trace, *sp);
        *sp = plus(*sp, arch->word_size);
        registers[move.target] = top;
    } else if (move.kind == MOVE_BLUR) {
        registers[move.target] = unknown(trace);
    }
}

/* Every way to a return will do. Taking the other way each time gets out of loops. */
static bool takes_branch(struct trace *trace, uint64_t vaddr) {
    for (struct branch *seen = trace->branches; seen < trace->branches + trace->branch_count;
         seen++)
        if (seen->vaddr == vaddr)
            return seen->was_taken = !seen->was_taken;
    if (trace->branch_count < MAX_BRANCHES)
        trace->branches[trace->branch_count++] = (struct branch){vaddr};
    return false;
}

static bool run_to_return(struct trace *trace) {
    const struct arch *arch = trace->site->arch;
    uint64_t vaddr = trace->site->vaddr;
    struct cursor code = site_code(trace->site, vaddr);
    bool is_after_call = !trace->site->is_exact;
    for (int left = MAX_INSTRUCTIONS; left; left--) {
        struct cursor before = code;
        struct move move = arch->decode_move(code);
        struct instruction instruction = arch->decode(&code);
        bool is_followed = move.kind || instruction.flow <= FLOW_JUMP;
        /* A call that never returns is followed by another function. */
        if (!is_followed || (is_after_call && instruction.fp.kind == TRANSFER_SAVE))
            return instruction.flow == FLOW_RETURN;
        apply_move(trace,
                   move.kind ? move
                             : (struct move){MOVE_COPY, arch->sp, arch->sp, instruction.sp_change});
        trace->has_called |= instruction.flow == FLOW_CALL;
        is_after_call |= trace->has_called;
        if (instruction.flow == FLOW_JUMP ||
            (instruction.flow == FLOW_BRANCH && takes_branch(trace, vaddr))) {
            vaddr += (uint64_t)instruction.distance;
            code = site_code(trace->site, vaddr);
        } else {
            vaddr += code.at - before.at;
        }
    }
    return false;
}

static bool is_loaded(struct value value) {
    return value.base < CFI_REGISTER_COUNT && value.loads && !value.offsets[value.loads];
}

static bool is_small(int64_t offset) {
    return offset > -MAX_FRAME_SIZE && offset < MAX_FRAME_SIZE;
}

static bool describe(const struct arch *arch, struct value ip, struct value fp, struct rule *rule) {
    /* Code that returns with a new frame pointer builds its caller's frame, as V8's can. */
    bool keeps_fp = fp.loads || (fp.base == arch->fp && !fp.offsets[0]);
    if (!keeps_fp || !is_loaded(ip) || !is_small(ip.offsets[0]) || !is_small(ip.offsets[1]))
        return false;
    int64_t cfa_offset = ip.offsets[ip.loads - 1] + arch->word_size;
    *rule = (struct rule){.kind = ip.loads == 1 ? RULE_FROM_REGISTER : RULE_FROM_MEMORY,
                          .cfa_offset = (int32_t)cfa_offset,
                          .base = (uint8_t)ip.base,
                          .base_slot = (int32_t)ip.offsets[0],
                          .is_inferred = true};
    bool is_beside = is_loaded(fp) && fp.base == ip.base && fp.loads == ip.loads &&
                     (ip.loads == 1 || fp.offsets[0] == ip.offsets[0]);
    if (is_beside && is_small(fp.offsets[fp.loads - 1]))
        rule->fp_slot = (int32_t)(fp.offsets[fp.loads - 1] - cfa_offset);
    if (ip.loads == 1 && (ip.base == arch->sp || ip.base == arch->fp)) {
        rule->kind = ip.base == arch->sp ? RULE_FROM_SP : RULE_FROM_FP;
        rule->return_slot = -arch->word_size;
        rule->has_record = ip.base == arch->fp && cfa_offset == 2 * arch->word_size &&
                           rule->fp_slot == -cfa_offset;
    }
    return true;
}

bool rule_from_trace(const struct site *site, struct rule *rule) {
    const struct arch *arch = site->arch;
    if (!arch->decode_move)
        return false;
    struct trace trace = {site};
    for (uint32_t i = 0; i < CFI_REGISTER_COUNT; i++)
        trace.registers[i].base = i;
    struct rule traced;
    if (!run_to_return(&trace) || !describe(arch, load(&trace, trace.registers[arch->sp]),
                                            trace.registers[arch->fp], &traced))
        return false;
    /* Past a call that never returns, any other function's end would give such a rule. */
    if ((traced.kind == RULE_FROM_SP || traced.has_record) && (trace.has_called || !site->is_exact))
        return false;
    *rule = traced;
    return true;
}
