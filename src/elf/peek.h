/* Reading memory that may not be there. Past the end of a mapped file, a touch raises SIGBUS. */
#pragma once

#include <sys/uio.h>
#include <unistd.h>

/* The kernel does the copy, and stops at a missing page. Both return the bytes copied, or -1. */
static inline ssize_t peek_into(pid_t process, void *destination, const void *source, size_t size) {
    struct iovec to = {destination, size}, from = {(void *)source, size};
    return process_vm_readv(process, &to, 1, &from, 1, 0);
}

static inline ssize_t peek(void *destination, const void *source, size_t size) {
    return peek_into(gettid(), destination, source, size);
}
