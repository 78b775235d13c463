/* Reading a mapped file whose size is not known. Touching a page past its end raises SIGBUS. */
#pragma once

#include <sys/uio.h>
#include <unistd.h>

/* Has the kernel do the copy, which stops at such a page. Returns the bytes copied, or -1. */
static inline ssize_t peek(void *destination, const void *mapped, size_t size) {
    struct iovec to = {destination, size}, from = {(void *)mapped, size};
    return process_vm_readv(gettid(), &to, 1, &from, 1, 0);
}
