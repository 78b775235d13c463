#include <ucontext.h>

#include "burn.h"

FRAME void spin(void) {
    BURN(MS);
}
FRAME void task(void) {
    spin();
}

int main(void) {
    static char stack[1 << 16];
    ucontext_t scheduler, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    coroutine.uc_link = &scheduler;
    makecontext(&coroutine, task, 0);
    return swapcontext(&scheduler, &coroutine);
}
