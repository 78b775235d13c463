/* Holding one thread still with ptrace, for the registers that /proc does not show. */
#pragma once

#include <perch/record.h>

enum { MOST_REGISTERS = 34 };

struct stop {
    int32_t tid;
    int signal; /* that came in its place, and is passed on */
    uint64_t sp;
    perch_registers registers;
    uint64_t values[MOST_REGISTERS];
};

/* Returns a negative errno on failure, and then the thread is not held. It waits for a thread that
 * is in an uninterruptible sleep. */
int stop_begin(struct stop *stop, int32_t tid);
void stop_end(const struct stop *stop);
