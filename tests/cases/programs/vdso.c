#include "burn.h"

FRAME void inner(void) {
    struct timespec now;
    for (int i = 0; i < 20000; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

FRAME void outer(void) {
    REPEAT_FOR(MS) inner();
}
int main(void) {
    outer();
}
