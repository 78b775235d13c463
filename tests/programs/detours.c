/* Spends a third of its time each in tiny calls, in the vDSO, and in a signal handler. */
#include <signal.h>
#include <sys/time.h>

#include "burn.h"

enum { PHASE_MS = 100 };

static volatile sig_atomic_t is_handled;

static FRAME void leaf(void) {
    for (volatile int count = 0; count < 2; count = count + 1)
        ;
}

static FRAME void middle(void) {
    leaf();
}

static FRAME void call_often(void) {
    for (long end = thread_ms() + PHASE_MS; thread_ms() < end;)
        for (int i = 0; i < 20000; i++)
            middle();
}

static FRAME void read_clock(void) {
    struct timespec now;
    for (long end = thread_ms() + PHASE_MS; thread_ms() < end;)
        for (int i = 0; i < 2000; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
}

static FRAME void handler(int number) {
    BURN(PHASE_MS);
    is_handled = number;
}

/* On aarch64 only the link register knows this function's caller. */
static FRAME void await_signal(void) {
    while (!is_handled)
        ;
}

static FRAME void be_interrupted(void) {
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = handler}, NULL);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 5000}, NULL);
    await_signal();
}

FRAME int main(void) {
    call_often();
    read_clock();
    be_interrupted();
}
