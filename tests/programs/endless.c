/* Spins until it is killed, or for two minutes if a test forgets it. */
#include <unistd.h>

#include "burn.h"

static FRAME void spin_for_ever(void) {
    for (volatile unsigned count = 0;; count = count + 1)
        continue;
}

int main(void) {
    alarm(120);
    spin_for_ever();
}
