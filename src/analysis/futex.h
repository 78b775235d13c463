/* Calls of futex(2) in which a thread sleeps. */
#pragma once

#include <perch/record.h>

/* The first three arguments. */
struct futex_call {
    uint64_t address; /* 0 for no call */
    uint32_t operation, value;
};

/* It has no address unless the operation is one that waits. */
struct futex_call futex_call_of(uint64_t address, uint64_t operation, uint64_t value);

/* The thread whose end it may wait for, or 0. The kernel clears a thread's id at its exit and wakes
 * a shared futex there, which is what joining waits on. */
int32_t futex_joined_tid(struct futex_call call);

/* Whether the futex word holds its owner's id, as in a robust or priority-inheriting mutex. */
bool futex_names_owner(struct futex_call call);

/* Where a thread's registers still hold its arguments while it sleeps. */
struct futex_registers;

/* `arch` is as uname spells it, or NULL. The result is NULL for one that is not known. */
const struct futex_registers *futex_registers_of(const char *arch);
uint64_t futex_register_mask(const struct futex_registers *layout);

/* Returns false if the registers are not there. On x86 the number of the call is lost, so another
 * call with arguments that fit is taken for one. */
bool futex_call_in(const struct futex_registers *layout, const perch_registers *registers,
                   struct futex_call *call);
