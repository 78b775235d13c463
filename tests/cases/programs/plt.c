/* Spend much of the time in the stubs that lead to two empty library functions. */

#include "burn.h"

void nothing(void), nought(void);

FRAME void caller(void) {
    for (int i = 0; i < 100000; i++) {
        nothing();
        nought();
    }
}

int main(void) {
    REPEAT_FOR(MS) caller();
}
