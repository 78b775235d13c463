/* The history of each thread, within one limit on memory for them all.
 *
 * Only a cut stack reads a history, and most stacks are complete. So another thread may add those,
 * in their order. A history is the same either way by the time that it is lent. */
#pragma once

#include "unwind/history.h"

struct histories;

/* NULL when memory runs out. */
struct histories *histories_new(void);
void histories_free(struct histories *histories);

/* From now on, complete stacks are added in batches, on a thread of their own. */
void histories_work_apart(struct histories *histories);

/* Of all frames but the leaf. */
uint64_t hash_of_callers(const struct unwind_frame *frames, size_t count);

/* Takes at least two frames, and the hash of their callers. Returns false when memory runs out,
 * which may be told late. */
bool histories_add_complete(struct histories *histories, uint64_t thread,
                            const struct unwind_frame *frames, size_t count, uint64_t hash);

/* Lends a thread's history, with all that was added, until the next call. NULL when memory runs
 * out. */
struct history *histories_get(struct histories *histories, uint64_t thread);

void histories_forget(struct histories *histories, uint64_t thread);
