#include <alloca.h>

#include "burn.h"

FRAME void spin(char *aligned, char *sized) {
    aligned[0] = sized[0] = 0;
    BURN(MS);
}

FRAME void inner(int size) {
    _Alignas(64) char aligned[64];
    char *sized = alloca(size);
    spin(aligned, sized);
}

FRAME void outer(void) {
    inner(100);
}
int main(void) {
    outer();
}
