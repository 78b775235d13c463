/* Runs generated code at 0x10000000, and leaves the perf map to others. */
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "burn.h"

enum { CODE_SIZE = 64 };

static FRAME void count_down(long count) {
    while (count--)
        __asm__ volatile("");
}

int main(void) {
    char *code = mmap((void *)0x10000000, CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    if (code == MAP_FAILED)
        return 1;
    memcpy(code, count_down, CODE_SIZE);
    __builtin___clear_cache(code, code + CODE_SIZE);
    while (clock() < CLOCKS_PER_SEC / 4) {
        count_down(1000000);
        ((void (*)(long))code)(1000000);
    }
    return 0;
}
