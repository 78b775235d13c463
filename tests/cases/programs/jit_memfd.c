#include "jit.h"

int main(void) {
    int fd = memfd_create("code", 0);
    ftruncate(fd, 4096);
    memcpy(mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), LOOP, sizeof LOOP);
    void *code = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0);
    announce_in_map(code, sizeof LOOP, "jit_loop");
    run_phase("jit", code);
}
