#include <elf.h>

#include "unwind/arch.h"

enum { FP = 29, LR = 30, SP = 31, PC = 32 };
enum { INSTRUCTION_SIZE = 4 };

/* After a siginfo_t comes a ucontext_t, with the fault address and then the registers at 176. */
#define SLOT(number) (128 + 176 + 8 + (number)*8)
#define EIGHT(each, from)                                                                          \
    each(from), each((from) + 1), each((from) + 2), each((from) + 3), each((from) + 4),            \
        each((from) + 5), each((from) + 6), each((from) + 7)
#define ALL_REGISTERS(each)                                                                        \
    { EIGHT(each, 0), EIGHT(each, 8), EIGHT(each, 16), EIGHT(each, 24), each(PC) }
#define SAME_NUMBER(number) (number)

/* An instruction belongs to a class if its bits under the mask have the value. */
struct class {
    uint32_t mask, value;
};

static const struct class JUMP = {0xfc000000, 0x14000000}, CALL = {0xfc000000, 0x94000000},
                          CALL_REGISTER = {0xfefff000, 0xd63f0000},
                          RETURN = {0xfffff000, 0xd65f0000},
                          JUMP_X16_OR_X17 = {0xffffffdf, 0xd61f0200},
                          JUMP_REGISTER = {0xfefff000, 0xd61f0000},
                          BRANCH_ON_FLAGS = {0xff000000, 0x54000000},
                          BRANCH_ON_ZERO = {0x7e000000, 0x34000000},
                          BRANCH_ON_BIT = {0x7e000000, 0x36000000},
                          BREAKPOINT = {0xffe0001f, 0xd4200000}, UNDEFINED = {0xffff0000, 0},
                          ADD_IMMEDIATE_TO_SP = {0xbf80001f, 0x9100001f},
                          ADD_REGISTER_TO_SP = {0xbfe0001f, 0x8b20001f},
                          AND_TO_SP = {0xff80001f, 0x9200001f},
                          PAIR_AT_SP = {0x3a0003e0, 0x280003e0},
                          INDEXED_AT_SP = {0x3b2007e0, 0x380007e0},
                          WORD_AT_SP = {0xff8003e0, 0xf90003e0};

static bool is(uint32_t word, struct class class) {
    return (word & class.mask) == class.value;
}

static uint32_t field(uint32_t word, unsigned low, unsigned width) {
    return word >> low & ((1u << width) - 1);
}

static int64_t signed_field(uint32_t word, unsigned low, unsigned width) {
    int64_t sign = INT64_C(1) << (width - 1);
    return (field(word, low, width) ^ sign) - sign;
}

static struct instruction go_to(bool is_conditional, int64_t instructions) {
    return (struct instruction){is_conditional ? FLOW_BRANCH : FLOW_JUMP,
                                .distance = instructions * INSTRUCTION_SIZE};
}

static void note_transfer(struct instruction *instruction, uint32_t word, uint32_t number,
                          int64_t slot) {
    bool is_load = field(word, 22, 1), is_vector = field(word, 26, 1);
    struct transfer transfer = {is_load ? TRANSFER_RESTORE : TRANSFER_SAVE, slot};
    if (!is_vector && number == FP)
        instruction->fp = transfer;
    if (!is_vector && number == LR)
        instruction->link = transfer;
}

static struct instruction decode_pair(uint32_t word) {
    enum { POST_INDEX = 1, PRE_INDEX = 3 };
    bool is_vector = field(word, 26, 1);
    int64_t size = 4 << (is_vector ? field(word, 30, 2) : field(word, 31, 1));
    int64_t offset = signed_field(word, 15, 7) * size;
    uint32_t mode = field(word, 23, 2);
    struct instruction pair = {.sp_change = mode == POST_INDEX || mode == PRE_INDEX ? offset : 0};
    int64_t slot = mode == POST_INDEX ? 0 : offset;
    note_transfer(&pair, word, field(word, 0, 5), slot);
    note_transfer(&pair, word, field(word, 10, 5), slot + size);
    return pair;
}

static struct instruction decode_add_to_sp(uint32_t word) {
    uint32_t source = field(word, 5, 5);
    if (source != SP)
        return (struct instruction){source == FP ? FLOW_LEAVES_FRAME : FLOW_LOST};
    bool is_shifted = field(word, 22, 1), subtracts = field(word, 30, 1);
    int64_t amount = field(word, 10, 12) << (is_shifted ? 12 : 0);
    return (struct instruction){.sp_change = subtracts ? -amount : amount};
}

static struct instruction decode_stack_use(uint32_t word) {
    if (is(word, ADD_IMMEDIATE_TO_SP))
        return decode_add_to_sp(word);
    if (is(word, PAIR_AT_SP))
        return decode_pair(word);
    struct instruction single = {FLOW_NEXT};
    if (is(word, INDEXED_AT_SP)) {
        bool is_pre_index = field(word, 11, 1);
        single.sp_change = signed_field(word, 12, 9);
        note_transfer(&single, word, field(word, 0, 5), is_pre_index ? single.sp_change : 0);
    } else if (is(word, WORD_AT_SP)) {
        note_transfer(&single, word, field(word, 0, 5), field(word, 10, 12) * 8);
    }
    return single;
}

static struct instruction decode(struct cursor *code) {
    code->big_endian = false; /* instructions never are */
    uint32_t word = cursor_u32(code);
    if (is(word, CALL) || is(word, CALL_REGISTER))
        return (struct instruction){FLOW_CALL};
    if (is(word, RETURN) || is(word, JUMP_X16_OR_X17))
        return (struct instruction){FLOW_RETURN, .jumps_indirectly = !is(word, RETURN)};
    if (is(word, JUMP))
        return go_to(false, signed_field(word, 0, 26));
    if (is(word, BRANCH_ON_FLAGS) || is(word, BRANCH_ON_ZERO))
        return go_to(true, signed_field(word, 5, 19));
    if (is(word, BRANCH_ON_BIT))
        return go_to(true, signed_field(word, 5, 14));
    if (is(word, JUMP_REGISTER) || is(word, BREAKPOINT) || is(word, UNDEFINED) ||
        is(word, ADD_REGISTER_TO_SP) || is(word, AND_TO_SP))
        return (struct instruction){FLOW_LOST, .traps = is(word, BREAKPOINT),
                                    .jumps_indirectly = is(word, JUMP_REGISTER)};
    return decode_stack_use(word);
}

static bool follows_call(const struct image *image, uint64_t vaddr) {
    struct cursor code = image_range(image, vaddr - INSTRUCTION_SIZE, INSTRUCTION_SIZE);
    return decode(&code).flow == FLOW_CALL;
}

const struct arch arch_aarch64 = {
    .machine = EM_AARCH64,
    .word_size = 8,
    .ip = PC,
    .sp = SP,
    .fp = FP,
    .link = LR,
    .register_count = PC + 1,
    .perf_numbers = ALL_REGISTERS(SAME_NUMBER),
    .signs_return_addresses = true,
    .record_floats = true,
    .signal_return = CODE_PATTERN("\x68\x11\x80\xd2\x01\0\0\xd4"), /* mov x8, #139; svc #0 */
    .signal_slots = ALL_REGISTERS(SLOT),
    .clear_fp = CODE_PATTERN("\x1d\0\x80\xd2"), /* mov x29, #0 */
    .decode = decode,
    .follows_call = follows_call,
};
