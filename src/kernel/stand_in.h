/* A tracepoint that stands in for a probe.
 *
 * The attr of a kprobe or uprobe points at a name in our memory. When a task forks, the kernel
 * follows that pointer again, but in the task's memory, and fails the fork. A probe that is defined
 * through tracefs has a number instead, which can be inherited. It can also have fields, and lie in
 * several places.
 */
#pragma once

#include "events/events.h"
#include "kernel/janitor.h"

/* A zeroed one stands in for nothing. */
struct stand_in {
    uint64_t id; /* a tracepoint attr's `config` */
    char name[48];
    struct janitor janitor;
};

/* Defines one if the event, with this attr, is a probe that needs it. Where only the fields depend
 * on it and tracefs cannot be written, the probe does without them. */
int stand_in_define(struct stand_in *stand_in, const struct event_spec *spec,
                    const struct attr *attr, bool follows_task, perch_error *error);

/* Makes the attr of a probe that of its stand-in, whose `id` may be 0. */
void stand_in_apply(uint64_t id, struct attr *attr);

/* Close the event's descriptors first. */
void stand_in_remove(struct stand_in *stand_in);
