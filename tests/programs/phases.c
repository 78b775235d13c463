/* phases FIRST SECOND: spends that many milliseconds of CPU time in each of two functions. */
#include <stdlib.h>

#include "burn.h"

/* Each function gets its own copy. */
INLINE void spin(long ms) {
    BURN(ms);
}

static FRAME void first_phase(long ms) {
    spin(ms);
}

static FRAME void second_phase(long ms) {
    spin(ms);
}

int main(int argc, char **argv) {
    if (argc != 3)
        return EXIT_FAILURE;
    first_phase(strtol(argv[1], NULL, 10));
    second_phase(strtol(argv[2], NULL, 10));
    return EXIT_SUCCESS;
}
