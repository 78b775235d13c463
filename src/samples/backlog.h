/* Stacks that are interned after their samples have been delivered.
 *
 * Interning waits for memory at each step. In a batch the waits overlap, and another thread can do
 * it while the driver goes on. Until the backlog is settled, that thread has the driver's stacks
 * and locations, and reads the kernel's maps. */
#pragma once

#include "samples/samples.h"
#include "samples/stacks.h"

struct backlog;

/* NULL when memory runs out. */
struct backlog *backlog_new(perch_samples *samples, struct charge_taker taker, bool wants_thread);
void backlog_free(struct backlog *backlog);

/* All return false when memory runs out, or has run out on the other thread. */

bool backlog_add_stack(struct backlog *backlog, const struct thread *thread, uint64_t time,
                       const struct chain *chain);

/* For the stack that was added last. */
bool backlog_add_charge(struct backlog *backlog, struct charge charge);

/* Has what was added interned soon, which otherwise waits until there is much. */
bool backlog_pass(struct backlog *backlog);

/* Returns when all that was added has been interned and taken. */
bool backlog_settle(struct backlog *backlog);

/* Comes before a change to a process's maps. */
bool backlog_allow_change(struct backlog *backlog, const struct maps *maps);
