/* Which return belongs to which entry. This is the part of `calls` that may run on another thread,
 * so it never looks at a sample or the header. */
#pragma once

#include "analysis/calls.h"

struct known_event {
    bool is_known;
    struct call_event is;
    uint32_t callee; /* unless each sample says */
};

/* What matters of one entry or return. */
struct hit {
    uint64_t time;
    union {
        uint64_t number; /* of a system call */
        uint64_t sp;     /* of a function */
    };
    uint64_t result;
    int32_t pid, tid;
    uint32_t tag;
    uint32_t event : 26; /* a position in calls->events */
    unsigned role : 3;   /* that event's */
    bool has_sp : 1, has_result : 1, is_wanted : 1;
};

/* NO_ID when memory runs out. `binary` is NULL for a system call. */
uint32_t pairing_callee(struct calls *calls, struct span name, const struct span *binary);

/* Whether a record with a body tells of a task's life, and so is to be added among the hits. */
bool pairing_needs(const perch_record *record);

/* Both take them in time order, and return false when memory runs out. */
bool pairing_add_hits(struct calls *calls, const struct hit *hits, size_t count);
bool pairing_add_record(struct calls *calls, const perch_record *record);

void pairing_free(struct calls *calls);
