/* One call of perf_event_open, and the words for its failure. */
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

/* Whether the calling thread can count an event in user space: 0 or a negative errno. */
int event_probe(uint32_t type, uint64_t config);

/* The feature without which a refused attr opens, or NULL. */
const struct attr_feature *find_lacking_feature(const struct opening *opening);

/* Works out why the kernel answered `code`, a negative errno, and what would help. */
int fail_to_open(const struct opening *opening, int code, perch_error *error);
