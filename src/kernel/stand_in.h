/* A tracepoint that stands in for a probe which children are to inherit.
 *
 * The attr of a kprobe or uprobe points at a name in our memory. When a task forks, the kernel
 * follows that pointer again, but in the task's memory, and fails the fork. A probe that is defined
 * through tracefs has a number instead, which can be inherited.
 */
#pragma once

#include "events/events.h"

/* A zeroed one stands in for nothing. */
struct stand_in {
    uint64_t id; /* a tracepoint attr's `config` */
    char name[48];
};

bool needs_stand_in(const struct event_spec *spec, const struct attr *attr);
int stand_in_define(struct stand_in *stand_in, const struct event_spec *spec, perch_error *error);

/* Close the event's descriptors first. */
void stand_in_remove(const struct stand_in *stand_in);
