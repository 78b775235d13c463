#include "jit.h"

int main(void) {
    void *code = memcpy(new_page(PROT_READ | PROT_WRITE), LOOP, sizeof LOOP);
    announce_in_dump(code, "jit_loop");
    mprotect(code, 4096, PROT_READ | PROT_EXEC);
    run_phase("jit", code);
}
