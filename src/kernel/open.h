/* Calling perf_event_open, and finding the form of an event that this kernel takes. */
#pragma once

#include <perch/counter.h>

#include "events/events.h"

struct opening {
    const char *name;
    struct attr attr;
    const perch_place *place;
    int cgroup_fd, group_fd; /* or -1 */
    uint64_t stand_in;       /* the tracepoint to open in place of a probe, or 0 */
};

/* Returns a descriptor or a negative errno. */
int event_open(const struct opening *opening);

/* Closes it at once. Returns 0 or a negative errno. */
int try_opening(const struct opening *opening);

/* As event_open, but changes in the attr what `spec` leaves open: the precision after :P, whether
 * guests are left out, and how a kind of core is named. After a failure, the attr is the form whose
 * refusal is the one to explain. */
int open_nearest(const struct event_spec *spec, struct opening *opening);

/* Whether the calling thread can count an event in user space: 0 or a negative errno. */
int event_probe(uint32_t type, uint64_t config);

/* False if the machine lacks the event or can only count it. A lack of privileges gives true. */
bool can_sample(const struct event_spec *spec);

/* Whether the kernel knows the flags and formats that are set in `bits`. */
bool kernel_knows(struct attr bits);
