/* A few milliseconds of work, for tests that need many recordings. */
#include "burn.h"

static FRAME void spin(long ms) {
    BURN(ms);
}

static FRAME void often(void) {
    spin(15);
}

static FRAME void seldom(void) {
    spin(5);
}

int main(void) {
    often();
    seldom();
    return 0;
}
