#include <elf.h>

#include "unwind/x86_decode.h"

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP };

/* The stack pointer is at a ucontext_t, whose registers follow five words. */
#define SLOT(index) ((5 + (index)) * 8)

static struct instruction decode(struct cursor *code) {
    return x86_decode(code, true);
}

static struct move decode_move(struct cursor code) {
    return x86_decode_move(code, true);
}

/* clang-format off */
const struct arch arch_x86_64 = {
    .machine = EM_X86_64,
    .word_size = 8,
    .ip = RIP,
    .sp = RSP,
    .fp = RBP,
    .register_count = RIP + 1,
    .perf_numbers = {
        [RAX] = 0, [RBX] = 1, [RCX] = 2, [RDX] = 3, [RSI] = 4, [RDI] = 5, [RBP] = 6, [RSP] = 7,
        [RIP] = 8, [R8] = 16, 17, 18, 19, 20, 21, 22, 23,
    },
    .signal_return = CODE_PATTERN("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"), /* mov $15, %rax; syscall */
    .signal_slots = {
        [R8] = SLOT(0), SLOT(1), SLOT(2), SLOT(3), SLOT(4), SLOT(5), SLOT(6), SLOT(7),
        [RDI] = SLOT(8), [RSI] = SLOT(9), [RBP] = SLOT(10), [RBX] = SLOT(11), [RDX] = SLOT(12),
        [RAX] = SLOT(13), [RCX] = SLOT(14), [RSP] = SLOT(15), [RIP] = SLOT(16),
    },
    .clear_fp = CODE_PATTERN("\x31\xed"), /* xor %ebp, %ebp */
    .decode = decode,
    .decode_move = decode_move,
    .follows_call = x86_follows_call,
};
/* clang-format on */
