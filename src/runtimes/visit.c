#include "runtimes/visit.h"

#include "unwind/arch.h"

enum { CODE_AHEAD = 96, LONGEST_CALL = 7 };

uint64_t visit_register(const struct visit *visit, unsigned number) {
    const perch_registers *registers = &visit->sample->user_registers;
    uint64_t bit = UINT64_C(1) << number;
    return registers->mask & bit
               ? registers->values[__builtin_popcountll(registers->mask & (bit - 1))]
               : 0;
}

struct cursor visit_stack(const struct visit *visit, uint64_t address) {
    struct cursor stack =
        cursor_over(visit->sample->stack, visit->sample->stack_size, HOST_BIG_ENDIAN);
    cursor_seek(&stack, address - visit_register(visit, REGISTER_SP));
    return stack;
}

uint64_t visit_stack_word(const struct visit *visit, uint64_t address) {
    struct cursor stack = visit_stack(visit, address);
    return cursor_u64(&stack);
}

enum code_kind visit_code_kind(const struct visit *visit, uint64_t ip) {
    const struct mapping *mapping = space_find(visit->space, ip);
    if (!mapping || !mapping->executable || is_managed_ip(ip))
        return CODE_NONE;
    if (mapping->binary->key.kind == BINARY_JIT)
        return CODE_GENERATED;
    return binary_key_hash(&mapping->binary->key) == visit->library_hash ? CODE_OWN : CODE_OTHER;
}

enum guidance visit_leave(const struct visit *visit, const struct unwind_frame *frame, uint64_t end,
                          struct unwind_frame *caller) {
    enum { MAX_FRAME_SIZE = 1 << 20 };
    if (end <= frame->sp || end - frame->sp > MAX_FRAME_SIZE || end - frame->sp < 2 * WORD)
        return GUIDE_LOST;
    struct cursor record = visit_stack(visit, end - 2 * WORD);
    *caller = (struct unwind_frame){.sp = end, .fp = cursor_u64(&record)};
    caller->ip = cursor_u64(&record);
    return record.failed ? GUIDE_OFF_COPY : GUIDE_FOUND;
}

bool visit_return(const struct visit *visit, const struct unwind_frame *frame, uint64_t slot,
                  struct unwind_frame *caller) {
    *caller = (struct unwind_frame){visit_stack_word(visit, slot), slot + WORD, frame->fp};
    return slot >= frame->sp && visit_code_kind(visit, caller->ip) != CODE_NONE;
}

static struct cursor code_at(const struct visit *visit, uint64_t ip, uint8_t bytes[CODE_AHEAD]) {
    enum { PAGE = 4096 };
    size_t size = CODE_AHEAD;
    if (!memory_read(visit->memory, ip, bytes, size)) {
        size = MIN(size, PAGE - ip % PAGE);
        size = memory_read(visit->memory, ip, bytes, size) ? size : 0;
    }
    return cursor_over(bytes, size, false);
}

bool visit_follow_code(const struct visit *visit, const struct unwind_frame *frame,
                       struct unwind_frame *caller) {
    uint8_t bytes[CODE_AHEAD];
    struct cursor code = code_at(visit, frame->ip, bytes);
    struct unwind_frame now = *frame;
    for (uint64_t sp = frame->sp;;) {
        struct instruction next = arch_x86_64.decode(&code);
        if (next.flow == FLOW_RETURN || next.flow == FLOW_ENTERS_FRAME)
            return visit_return(visit, &now, next.flow == FLOW_RETURN ? sp : sp + WORD, caller);
        if (next.flow != FLOW_NEXT && next.flow != FLOW_BRANCH)
            return false;
        if (next.fp.kind == TRANSFER_RESTORE && sp + (uint64_t)next.fp.slot >= frame->sp)
            now.fp = visit_stack_word(visit, sp + (uint64_t)next.fp.slot);
        sp += (uint64_t)next.sp_change;
    }
}

bool visit_sp_change(const struct visit *visit, uint64_t ip, uint64_t end, int64_t *change) {
    uint8_t bytes[CODE_AHEAD];
    struct cursor code = code_at(visit, ip, bytes);
    for (*change = 0; code.at < end - ip;) {
        struct instruction next = arch_x86_64.decode(&code);
        if (next.flow != FLOW_NEXT && next.flow != FLOW_BRANCH && next.flow != FLOW_ENTERS_FRAME)
            return false;
        *change += next.sp_change;
    }
    return true;
}

bool visit_follows_call(const struct visit *visit, uint64_t ip) {
    uint8_t bytes[LONGEST_CALL];
    memory_read(visit->memory, ip - sizeof bytes, bytes, sizeof bytes);
    for (size_t size = 2; size <= sizeof bytes; size++) {
        struct cursor code = cursor_over(bytes + sizeof bytes - size, size, false);
        if (arch_x86_64.decode(&code).flow == FLOW_CALL && !cursor_left(&code))
            return true;
    }
    return false;
}
