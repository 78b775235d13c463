/* libFuzzer's entry point. PERCH_FUZZ_TARGET names the target. */
#include <stdio.h>

#include "fuzz/targets.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const char *name = getenv("PERCH_FUZZ_TARGET");
    fuzz_target *target = name ? fuzz_find_target(name) : NULL;
    if (!target) {
        fputs("PERCH_FUZZ_TARGET must name one of the targets in tests/fuzz/targets.c\n", stderr);
        exit(2);
    }
    target(cursor_over(bytes, size, false));
    return 0;
}
