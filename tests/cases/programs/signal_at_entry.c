#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#include "burn.h"

void stuck(void);

FRAME void spin(void) {
    BURN(MS);
}
FRAME void handler(int number) {
    spin();
    _exit(number != SIGVTALRM);
}

int main(void) {
    signal(SIGVTALRM, handler);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 10000}, NULL);
    stuck();
}
