/* The frames of Python, Java and JavaScript, read from the processes of a live capture.
 *
 * HotSpot and V8 keep their frames on the stack, so the sample holds them, and what they point to
 * is read a moment later while the stack is unwound. CPython keeps them elsewhere, so they must be
 * read at once, before the thread runs on.
 *
 * One thread makes all the calls here but runtimes_snap. What cannot be read, even for lack of
 * memory, becomes the frame MANAGED_UNREAD.
 */
#pragma once

#include "binary/managed.h"
#include "runtimes/memory.h"
#include "unwind/unwind.h"

struct runtimes;

/* `listener`, which may be NULL, hears once of each runtime that cannot be read. NULL when memory
 * runs out. */
struct runtimes *runtimes_new(const perch_listener *listener);
void runtimes_free(struct runtimes *runtimes);

struct managed_names *runtimes_names(struct runtimes *runtimes);

/* Looks at a mapping that a process has made. Returns true if the process has a runtime that can be
 * read, and then it needs the mapping of *language. */
bool runtimes_offer(struct runtimes *runtimes, int32_t pid, const struct mapping *mapping,
                    enum language *language);

/* Takes each of the kernel's records, in time order. */
void runtimes_apply(struct runtimes *runtimes, const perch_record *record);

/* How soon after a sample its process must be read. */
enum urgency { READ_NEVER, READ_SOON, READ_AT_ONCE };

/* Call it before each batch of records, once they have all been made. Only the processes that were
 * found or sampled in the last `memory_ns` count for the result. */
enum urgency runtimes_begin_batch(struct runtimes *runtimes, uint64_t memory_ns);

/* Reads what cannot wait for a sample that was taken `delay_ns` ago. Any thread may call it, with a
 * `memory` of its own. */
void runtimes_snap(struct runtimes *runtimes, struct memory *memory, const perch_record *record,
                   uint64_t delay_ns);

/* As `unwind`, for the sample that was applied last or the wait that has just ended. */
bool runtimes_unwind(struct runtimes *runtimes, struct unwinder *unwinder,
                     const perch_record *record, const struct unwind_input *input,
                     struct unwind_result *result);

/* All of the above for a thread that sleeps now. Its sample needs the ip, the stack pointer and a
 * copy of the stack. managed_name names the frames for which is_managed_ip holds. */
bool runtimes_unwind_sleeper(struct runtimes *runtimes, struct unwinder *unwinder, int32_t pid,
                             int32_t tid, const struct unwind_input *input,
                             struct unwind_result *result);

/* Whether runtimes_unwind does more for a process than `unwind` does. */
bool runtimes_reads(struct runtimes *runtimes, int32_t pid);
