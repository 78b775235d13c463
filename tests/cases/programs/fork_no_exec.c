#include <sys/prctl.h>
#include <unistd.h>

#include "burn.h"

FRAME void parent_spin(void) {
    BURN(50);
}
FRAME void spin(void) {
    BURN(MS);
}
FRAME void inner(void) {
    spin();
}
FRAME void outer(void) {
    inner();
}

int main(void) {
    if (fork() == 0) {
        prctl(PR_SET_NAME, "child");
        outer();
    } else {
        parent_spin();
    }
}
