/* `forever` has no unwind tables and no return, so it can be read only from its start. There it
 * points the frame pointer at a local variable, as GCC may. For x86-64. */
#include <stdlib.h>

#include "burn.h"

_Noreturn void forever(void (*work)(void));

__asm__(".text\n"
        ".type forever, @function\n"
        "forever:\n"
        "    push %rbp\n"
        "    push %rbx\n"
        "    sub $24, %rsp\n"
        "    mov %rsp, %rbp\n"
        "    mov %rdi, %rbx\n"
        "1:  call *%rbx\n"
        "    jmp 1b\n"
        ".size forever, . - forever\n");

static FRAME void work(void) {
    BURN(100);
    exit(0);
}

int main(void) {
    forever(work);
}
