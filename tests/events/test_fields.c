#include <elf.h>

#include "events/fields.h"
#include "support/testing.h"

static const struct {
    uint16_t machine;
    const char *arguments, *fetched;
} notes[] = {
    {EM_X86_64, "-4@%r12d 1@%sil 8@$-5 -2@-0x18(%rbp) 8@(%rax)",
     "%r12:s4 %si:u1 \\-5:u8 -24(%bp):s2 +0(%ax):u8"},
    {EM_X86_64, "1@%ah 8@8(%rax,%rbx,8) 8f@%xmm0 3@%rax 8@missing(%rip) 8@%fs:16 %rdi",
     "- - - - - - %di:u8"},
    {EM_386, "4@%eax  -4@16(%esp)", "%ax:u4 +16(%sp):s4"},
    {EM_AARCH64, "-4@x0 8@[sp, 16] 8@[x1] -4@-7 8@[x1, x2] 8@x31 2@[x29, -8]",
     "%x0:s4 +16(%sp):u8 +0(%x1):u8 \\-7:s4 - - -8(%x29):u2"},
};

TEST(usdt_operands_become_what_the_kernel_fetches_or_nothing) {
    for (size_t i = 0; i < COUNT_OF(notes); i++) {
        const struct image image = {.machine = notes[i].machine, .is_64_bit = true};
        struct usdt_argument arguments[MAX_USDT_ARGUMENTS];
        usdt_read_arguments(&image, &(struct sdt_note){.arguments = notes[i].arguments}, 0,
                            arguments);
        size_t count = MAX_USDT_ARGUMENTS;
        while (count && !*arguments[count - 1].fetch)
            count--;
        AUTO_OUT struct out text = out_to_memory();
        for (const struct usdt_argument *each = arguments; each < arguments + count; each++)
            out_format(&text, *each->fetch ? " %s:%c%d" : " -", each->fetch,
                       each->is_signed ? 's' : 'u', each->size);
        assert_string_equal(out_string(&text) + 1, notes[i].fetched);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(usdt_operands_become_what_the_kernel_fetches_or_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
