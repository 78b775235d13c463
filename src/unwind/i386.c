#include <elf.h>

#include "unwind/x86_decode.h"

enum { EAX, ECX, EDX, EBX, ESP, EBP, ESI, EDI, EIP };

/* Three arguments and a siginfo_t come before the ucontext_t, whose registers follow five words. */
#define SLOT(index) (3 * 4 + 128 + (5 + (index)) * 4)

static struct instruction decode(struct cursor *code) {
    return x86_decode(code, false);
}

static struct move decode_move(struct cursor code) {
    return x86_decode_move(code, false);
}

/* clang-format off */
const struct arch arch_i386 = {
    .machine = EM_386,
    .word_size = 4,
    .ip = EIP,
    .sp = ESP,
    .fp = EBP,
    .register_count = EIP + 1,
    .perf_numbers = {
        [EAX] = 0, [EBX] = 1, [ECX] = 2, [EDX] = 3, [ESI] = 4, [EDI] = 5, [EBP] = 6, [ESP] = 7,
        [EIP] = 8,
    },
    .signal_return = CODE_PATTERN("\xb8\xad\0\0\0\xcd\x80"), /* mov $173, %eax; int $0x80 */
    .signal_slots = {
        [EDI] = SLOT(4), [ESI] = SLOT(5), [EBP] = SLOT(6), [ESP] = SLOT(7), [EBX] = SLOT(8),
        [EDX] = SLOT(9), [ECX] = SLOT(10), [EAX] = SLOT(11), [EIP] = SLOT(14),
    },
    .clear_fp = CODE_PATTERN("\x31\xed"), /* xor %ebp, %ebp */
    .decode = decode,
    .decode_move = decode_move,
    .follows_call = x86_follows_call,
};
/* clang-format on */
