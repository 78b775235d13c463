/* Runs a function and a copy of it in turn, and names the copy in a perf map only as it exits. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "burn.h"

enum { CODE_SIZE = 64 };

static FRAME void count_down(long count) {
    while (count--)
        __asm__ volatile("");
}

int main(void) {
    char path[32];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    char *code = mmap(NULL, CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!map || code == MAP_FAILED)
        return 1;
    memcpy(code, count_down, CODE_SIZE);
    __builtin___clear_cache(code, code + CODE_SIZE);
    while (clock() < CLOCKS_PER_SEC / 2) {
        count_down(1000000);
        ((void (*)(long))code)(1000000);
    }
    fprintf(map, "%p %x generated\n", (void *)code, CODE_SIZE);
    return fclose(map) != 0;
}
