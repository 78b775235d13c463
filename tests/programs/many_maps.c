/* Keeps adding data mappings to a large address space, in bursts. */
#include <sys/mman.h>

#include "burn.h"

static FRAME void spin(unsigned turns) {
    for (volatile unsigned count = 0; count < turns; count = count + 1)
        continue;
}

int main(void) {
    for (unsigned i = 0; i < 1500; i++) {
        if (mmap(0, 4096, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
            return 1;
        spin(i % 300 ? 100000 : 100000000);
    }
    return 0;
}
