/* One function whose lines cost 1:2:1: its own loop, an inlined one, and a call. */
#include "burn.h"

INLINE void inlined(void) {
    BURN(200);
}

static FRAME void called(void) {
    BURN(100);
}

int main(void) {
    BURN(100);
    inlined();
    called();
    return 0;
}
