#include "base/pages.h"

#include <sys/mman.h>

#include "base/macros.h"

enum { LEAST_WORTH_A_CALL = 64 * 1024 };

void *calloc_present(size_t count, size_t size) {
    char *block = calloc(count, size);
    if (!block || count * size < LEAST_WORTH_A_CALL)
        return block;
    size_t lead = (uintptr_t)block % (size_t)getpagesize();
    /* Only speed depends on it, and kernels before 5.14 refuse. */
    madvise(block - lead, lead + count * size, MADV_POPULATE_WRITE);
    return block;
}
