#include "base/pages.h"

#include <sys/mman.h>

#include "base/macros.h"

enum { LEAST_WORTH_A_CALL = 64 * 1024, HUGE_PAGE = 2 << 20, MOST_POPULATED = 16 << 20 };

void *calloc_present(size_t count, size_t size) {
    char *block = calloc(count, size);
    if (!block || count * size < LEAST_WORTH_A_CALL)
        return block;
    size_t lead = (uintptr_t)block % (size_t)getpagesize();
    /* Only speed depends on it, and kernels before 5.14 refuse. */
    madvise(block - lead, lead + count * size, MADV_POPULATE_WRITE);
    return block;
}

static void populate(uintptr_t start, uintptr_t end) {
    uintptr_t first_page = start - start % (size_t)getpagesize();
    if (start < end)
        madvise((void *)first_page, end - first_page, MADV_POPULATE_WRITE);
}

/* A virtual machine may have given its free huge pages back to the host, and each then costs
 * milliseconds. They are for ranges so large that their size may be a lie, and wait for a touch. */
void pages_prepare(void *bytes, size_t size) {
    uintptr_t start = (uintptr_t)bytes, end = start + size;
    uintptr_t huge_start = align_up(start, HUGE_PAGE), huge_end = end - end % HUGE_PAGE;
    if (size <= MOST_POPULATED) {
        populate(start, end);
        return;
    }
    madvise((void *)huge_start, huge_end - huge_start, MADV_HUGEPAGE);
    populate(start, huge_start);
    populate(huge_end, end);
}
