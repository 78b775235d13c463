/* The page's timeline: samples summed by row and slot of time, which keeps a page small however
 * long the recording is. */
#pragma once

#include "base/json.h"
#include "profile/profile.h"

struct cell {
    struct cell_key {
        uint32_t slot, row;
        uint32_t span; /* how many slots a wait covers, ending with this one; or else 1 */
    } key;
    uint64_t samples, weight;
    uint64_t head; /* the part of a wait's weight that is in its first slot */
};

struct cells {
    TABLE(struct cell) table;
    uint64_t slot_time, slot_count;
    VEC(uint64_t) starts; /* by origin: the time at which its first slot begins */
};

/* For a profile with PROFILE_WAITS. Folded text and comparisons know neither threads nor waits. */
static inline bool is_waiting(const struct context_key *context) {
    return context->comm && context->wait != WAIT_RUNNING;
}

/* Fills zeroed cells; a profile without times has none. Returns false when memory runs out. */
bool cells_gather(struct cells *cells, const struct profile *profile);
void cells_free(struct cells *cells);

void cells_write(const struct cells *cells, struct json *json);
