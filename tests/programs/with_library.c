/* Spends 5 ms in a library for each line of input. With -DLIBRARY it is that library. */
#include <stdio.h>

#include "burn.h"

void work_in_library(void);

#ifdef LIBRARY
FRAME void work_in_library(void) {
    BURN(5);
}
#else
int main(void) {
    char line[32];
    for (puts("ready"); fflush(stdout) == 0 && fgets(line, sizeof line, stdin); puts("done"))
        work_in_library();
    return 0;
}
#endif
