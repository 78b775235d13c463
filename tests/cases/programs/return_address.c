#include <stdlib.h>

#include "burn.h"

volatile int leave = 1, sink;

FRAME void spin_and_exit(void) {
    BURN(MS);
    if (leave)
        exit(0);
}

INLINE void never_runs(void) {
    sink = 1;
    sink = 2;
}

int main(void) {
    spin_and_exit();
    never_runs();
}
