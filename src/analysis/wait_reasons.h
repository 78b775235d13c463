/* Why a thread is off the CPU, as the functions on its stack tell it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Recordings store these numbers. */
enum wait_reason {
    WAIT_UNKNOWN,
    WAIT_LOCK,
    WAIT_FUTEX, /* called a lock too, though it may be a semaphore on which a pool idles */
    WAIT_CONDITION,
    WAIT_DISK,
    WAIT_NETWORK,
    WAIT_PIPE,
    WAIT_SLEEP,
    WAIT_POLL,
    WAIT_CHILD,
    WAIT_PAGE_FAULT,
    WAIT_SIGNAL,
    WAIT_STOPPED,
    WAIT_OTHER,
    WAIT_RUNNABLE,
    WAIT_PREEMPTED,
    WAIT_RUNNING, /* no wait at all */
    WAIT_REASON_COUNT,
};

/* A static string such as "page fault". */
const char *wait_reason_name(enum wait_reason reason);

static inline bool is_wait_for_cpu(enum wait_reason reason) {
    return reason == WAIT_RUNNABLE || reason == WAIT_PREEMPTED;
}

/* What the functions of one stack say. Zeroed, it has seen none. */
struct wait_clues {
    uint8_t kernel, user, call; /* the strongest of each kind, by its rank; 0 for none */
    uint8_t user_frames;
    bool has_kernel_names;
};

/* Takes the functions from the innermost outwards. Returns false once the rest would not matter. */
bool wait_clues_add(struct wait_clues *clues, const char *function, bool is_kernel);

/* `known` is what the system call has told, if anything. */
enum wait_reason wait_clues_reason(const struct wait_clues *clues, enum wait_reason known);

/* Whether the wait may be on a futex. Registers can look like that in other calls too. */
bool wait_clues_allow_futex(const struct wait_clues *clues);

/* Whether a kernel function is where an interrupt comes in. */
bool is_interrupt_entry(const char *function);

/* Whether a soft interrupt below this kernel function is the thread's own work, as is the delivery
 * of a packet that it has sent to this machine. */
bool runs_own_soft_interrupt(const char *function);
