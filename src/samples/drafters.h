/* The threads that unwind samples before their turn, and the queue that they work through.
 * One thread adds the samples and takes them out again, in the same order. */
#pragma once

#include "machine/maps.h"
#include "perfdata/hollow.h"
#include "unwind/unwind.h"

/* What it points to stays as it is until the job has been dropped. */
struct draft_job {
    uint64_t position; /* in the source */
    struct maps *maps;
    perch_registers registers;
    const uint8_t *stack;
    size_t stack_size;
    const struct hollow *hollow; /* which has the copy instead, or NULL */
    bool big_endian;
    struct unwind_draft draft;
};

struct drafters;

/* The caller counts as one of the `count`. The others start when there is work. NULL when memory
 * runs out. */
struct drafters *drafters_new(struct unwinder *main, unsigned count);
void drafters_free(struct drafters *drafters);

bool drafters_have_room(const struct drafters *drafters);

/* Freezes the job's maps. */
void drafters_add(struct drafters *drafters, const struct draft_job *job);

/* The position of the oldest job, or UINT64_MAX if there is none. */
uint64_t drafters_next_position(const struct drafters *drafters);

/* Takes that job once it is done, and helps meanwhile. It is lent until the next call. */
const struct draft_job *drafters_take(struct drafters *drafters);
