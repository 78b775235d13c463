#include <string.h>
#include <sys/mman.h>

#include "burn.h"

FRAME __attribute__((section("moved"), aligned(4096))) void spin(void) {
    BURN(MS);
}
FRAME void outer(void) {
    spin();
}

int main(void) {
    static char saved[4096];
    void *page = spin;
    memcpy(saved, page, sizeof saved);
    if (mmap(page, sizeof saved, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS,
             -1, 0) == MAP_FAILED)
        return 1;
    memcpy(page, saved, sizeof saved);
    mprotect(page, sizeof saved, PROT_READ | PROT_EXEC);
    outer();
}
