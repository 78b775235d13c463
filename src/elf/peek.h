/* Reading another process's memory. */
#pragma once

#include <sys/uio.h>

/* The kernel does the copy, and stops at a missing page. Returns the bytes copied, or -1. */
static inline ssize_t peek_into(pid_t process, void *destination, const void *source, size_t size) {
    struct iovec to = {destination, size}, from = {(void *)source, size};
    return process_vm_readv(process, &to, 1, &from, 1, 0);
}
