/* One process as it is at this moment. */
#pragma once

#include <perch/stacks.h>

#include "capture/peek.h"
#include "kernel/places.h"
#include "samples/samples.h"

struct still_thread {
    int32_t tid;
    const char *name;
    char state; /* as ps shows it */
    bool is_asleep, was_stopped;
    struct peek peek;    /* if it is asleep */
    const char *problem; /* why it has no stack, or NULL */

    perch_record_sample sample; /* its ip and chain */
    perch_stack_state stack_state;
    uint32_t stack; /* in the samples, or NO_ID */

    enum wait_reason reason;
    const char *object; /* the lock or file that it waits for, or NULL */
    int32_t owner;      /* the thread that holds the lock, or that it joins; or 0 */
    unsigned deadlock;  /* the number of the cycle that it is in, from 1; or 0 */
};

struct still {
    int32_t pid;
    VEC(struct still_thread) threads; /* by tid */
    unsigned deadlock_count;
    perch_samples *samples; /* names the stacks */
    struct arena arena;

    /* The source of the samples. */
    perch_header *header;
    struct runtimes *runtimes;
    const perch_record *next;
};

/* reading.c: fills a still that has only its pid, from the places that are that process's. The
 * caller frees it even after a failure. */
int still_take(struct still *still, const struct places *places, const perch_input *input,
               bool may_stop, struct image_cache *cache, perch_error *error);
void still_free(struct still *still);

/* NULL if there is none. */
struct still_thread *still_find(const struct still *still, int32_t tid);

/* owners.c: sets `owner` and `deadlock`. Returns false when memory runs out. */
bool still_find_deadlocks(struct still *still);

/* view.c */
int still_write(struct still *still, bool as_json, struct out *out, perch_error *error);
