#include "jit.h"

int main(void) {
    void *code = memcpy(new_page(PROT_READ | PROT_WRITE | PROT_EXEC), LOOP, sizeof LOOP);
    announce_in_map(code, 64, "jit_first");
    run_phase("early", code);
    announce_in_map(code, 32, "jit_second");
    run_phase("late", code);
}
