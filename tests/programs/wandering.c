/* Spins at depths that keep changing, until it is killed or two minutes have passed. */
#include <unistd.h>

#include "burn.h"

static FRAME void spin(void) {
    for (volatile unsigned count = 0; count < 10000; count = count + 1)
        continue;
}

static FRAME int descend(unsigned depth) {
    volatile char padding[200] = {0};
    if (depth)
        descend(depth - 1);
    else
        spin();
    return padding[0];
}

int main(void) {
    alarm(120);
    for (unsigned round = 0;; round++)
        descend(round % 29);
}
