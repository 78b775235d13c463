/* Looks out for runtimes among the processes of a capture, and has the capture keep up with them.
 * All of it does nothing while the prompt readers have no `runtimes`. */
#pragma once

#include "capture/drain.h"
#include "capture/prompt.h"
#include "machine/machine.h"

struct lookout {
    struct drain *drain;
    struct prompt prompt;
};

/* Returns false when memory runs out. */
bool lookout_init(struct lookout *lookout, struct drain *drain,
                  const perch_capture_options *options);

/* Also leaves runtimes unread after all, if it comes before the first record. */
void lookout_free(struct lookout *lookout);

/* Call it before the events are on, so that the first samples of a running target are read too. */
int lookout_scan(struct lookout *lookout, perch_error *error);

int lookout_begin_batch(struct lookout *lookout, perch_error *error);

/* Takes a mapping record that `machine` has applied. If that brings a runtime, it announces the
 * mapping for its frames. */
int lookout_check(struct lookout *lookout, const struct machine *machine,
                  const perch_record *record, const struct announcer *announcer,
                  perch_error *error);
