#include <signal.h>
#include <sys/time.h>

#include "burn.h"

#ifndef HANDLER_FLAGS
#define HANDLER_FLAGS 0
#endif

static volatile sig_atomic_t done;

FRAME void spin(void) {
    BURN(MS);
}
FRAME void handler(int number) {
    spin();
    done = number;
}
FRAME void wait_for_signal(void) {
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 10000}, NULL);
    while (!done) {
    }
}
FRAME void outer(void) {
    wait_for_signal();
}

int main(void) {
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = HANDLER_FLAGS},
              NULL);
    outer();
}
