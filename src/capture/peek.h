/* Looking at a thread through /proc, without stopping it. */
#pragma once

#include "analysis/futex.h"
#include "analysis/run_queue.h"
#include "analysis/wait_reasons.h"

enum { NO_CALL = -1 };

/* Where a thread sleeps. */
struct peek {
    int64_t call; /* the number of its system call, or NO_CALL */
    uint64_t arguments[6];
    uint64_t sp, ip;
};

/* Returns 1, or 0 if the thread can run or has no user side, or a negative errno. It takes the
 * right to attach a debugger. */
int peek_thread(int32_t pid, int32_t tid, struct peek *peek);

/* The letter that ps shows; 'X' if the thread is gone. */
char peek_state(int32_t pid, int32_t tid);

/* Copies as much as is mapped from `address` on, and returns how much that is. */
size_t peek_memory(int32_t tid, uint64_t address, void *bytes, size_t size);

/* Fills in a sample that can be unwound. Its registers lie in `values`. */
void peek_as_sample(const struct peek *peek, uint64_t values[2], perch_record_sample *sample);

/* It has no address unless the thread waits on a futex. */
struct futex_call peek_futex(const struct peek *peek);

/* The file on which its call waits, or -1. */
int peek_descriptor(const struct peek *peek);

/* NULL for a call in which threads seldom sleep. */
const char *peek_call_name(const struct peek *peek);

enum wait_reason peek_reason(int32_t pid, int32_t tid, const struct peek *peek);

/* Leaves the times to the caller. False if the thread is gone, or the kernel keeps no such sums. */
bool peek_run_queue(int32_t pid, int32_t tid, struct run_queue_reading *reading);
