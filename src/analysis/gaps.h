/* The stretches of a recording in which records may be missing. */
#pragma once

#include <perch/record.h>

#include "base/vec.h"

struct gap {
    uint64_t start, end;
};

/* Zeroed, it has none. */
struct gaps {
    VEC(struct gap) all;
    VEC(struct gap) latest; /* by CPU: the times of its last sample but one, and of its last */
    uint64_t unplaced_at;   /* the time of a loss that named no CPU, until a sample follows */
    bool has_unplaced;
};

/* It sees every record, in time order, and is then finished. Both return false when memory runs
 * out. */
bool gaps_add(struct gaps *gaps, const perch_record *record);
bool gaps_finish(struct gaps *gaps);

/* Whether a record between these two times may be missing. */
bool gaps_touch(const struct gaps *gaps, uint64_t start, uint64_t end);

void gaps_free(struct gaps *gaps);
