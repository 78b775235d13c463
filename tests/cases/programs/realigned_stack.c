
#include "burn.h"

FRAME void spin(char *aligned, char *sized) {
    BURN(MS);
}

FRAME void inner(int size) {
    _Alignas(64) char aligned[64];
    char sized[size];
    spin(aligned, sized);
}

FRAME void outer(void) {
    inner(100);
}
int main(void) {
    outer();
}
