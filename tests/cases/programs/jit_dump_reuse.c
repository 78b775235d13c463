#include "jit.h"

int main(void) {
    void *code = memcpy(new_page(PROT_READ | PROT_WRITE | PROT_EXEC), LOOP, sizeof LOOP);
    announce_in_dump(code, "jit_first");
    run_phase("early", code);
    ((unsigned char *)code)[sizeof LOOP - 1] = 0xcc; /* now it is other code */
    announce_in_dump(code, "jit_second");
    run_phase("late", code);
}
