/* Maps pages of code, of a file and anonymous in turn so that none merge, and then spins. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

int main(int argc, char **argv) {
    int fd = open(argv[0], O_RDONLY);
    for (long i = argc > 1 ? atol(argv[1]) : 0; i > 0; i--)
        if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | (i % 2 ? MAP_ANONYMOUS : 0),
                 i % 2 ? -1 : fd, 0) == MAP_FAILED)
            return EXIT_FAILURE;
    puts("ready");
    fflush(stdout);
    for (volatile unsigned count = 0;; count = count + 1)
        continue;
}
