#include <stdio.h>
#include <unistd.h>

#include "burn.h"

FRAME void spin(void) {
    BURN(10000);
}
FRAME void inner(void) {
    spin();
}
FRAME void outer(void) {
    inner();
}

int main(int argc, char **argv) {
    (void)argc;
    unlink(argv[0]);
    puts("ready");
    fflush(stdout);
    outer();
}
