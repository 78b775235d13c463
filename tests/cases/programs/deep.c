/* 100 frames of 1 KiB, with some work at every level on the way down. */

#include "burn.h"

FRAME void spin(void) {
    BURN(100);
}

FRAME int descend(int levels) {
    volatile char pad[1024];
    pad[levels] = 0;
    BURN(2);
    if (levels > 1)
        descend(levels - 1);
    else
        spin();
    return pad[levels];
}

int main(void) {
    return descend(100);
}
