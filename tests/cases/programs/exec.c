#include <unistd.h>

#include "burn.h"

FRAME void SPIN(void) {
    BURN(160);
}

int main(int argc, char **argv) {
    SPIN();
    return argc > 1 ? execv(argv[1], argv + 1) : 0;
}
