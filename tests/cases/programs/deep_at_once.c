/* 100 frames of 1 KiB, with work only at the bottom. */

#include "burn.h"

FRAME void spin(void) {
    BURN(MS);
}

FRAME int descend(int levels) {
    volatile char pad[1024];
    pad[levels] = 0;
    if (levels > 1)
        descend(levels - 1);
    else
        spin();
    return pad[levels];
}

int main(void) {
    return descend(100);
}
