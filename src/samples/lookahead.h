/* Has stacks unwound on other threads, before their samples' turn.
 *
 * It only makes the driver faster. Each draft is checked when its sample comes, against the maps of
 * that moment and what earlier stacks have shown, and the driver unwinds where one does not hold.
 */
#pragma once

#include "samples/samples.h"
#include "unwind/unwind.h"

struct lookahead;

/* For a handle whose source has a preview, before its first record. NULL when memory runs out. */
struct lookahead *lookahead_new(perch_samples *samples);
void lookahead_free(struct lookahead *ahead);

/* As the source's `next`. It also lends the accepted draft of a sample, or else NULL. */
int lookahead_next(struct lookahead *ahead, const perch_record **record,
                   const struct unwind_draft **draft, perch_error *error);
