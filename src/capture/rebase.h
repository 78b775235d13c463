/* Samples that read counters (":S") carry totals, and readers take differences. A file that begins
 * in the middle of a capture must therefore count from its own start. A zeroed one is ready. */
#pragma once

#include "base/table.h"
#include "machine/machine.h"

struct total {
    struct total_key {
        uint64_t id, tid; /* the tid is 0 unless each thread has a total of its own */
    } key;
    uint64_t last, base;
};

struct rebase {
    TABLE(struct total) totals;

    /* What is lent. */
    perch_record record;
    perch_record_sample sample;
    VEC(perch_read_value) values;
};

/* Gives the record with its totals lowered, until the next call. NULL when memory runs out. */
const perch_record *rebase_apply(struct rebase *rebase, const perch_record *record);

/* Counts from after this record. Returns false when memory runs out. */
bool rebase_skip(struct rebase *rebase, const perch_record *record);

/* Makes `to`, which may be `from`, count from where `from` has got to, for the threads that live.
 * Returns false when memory runs out. */
bool rebase_restart(struct rebase *to, const struct rebase *from, const struct machine *machine);

void rebase_free(struct rebase *rebase);
