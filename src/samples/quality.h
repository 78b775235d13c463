/* How far the samples can be trusted, and what would make them better. */
#pragma once

#include <perch/record.h>

#include "base/json.h"
#include "base/pool.h"
#include "base/vec.h"
#include "perfdata/cpu_time.h"

enum { STACK_STATE_COUNT = PERCH_STACK_SCANNED + 1 };

/* What is wrong in one binary. */
struct binary_quality {
    const char *name;
    uint64_t cut;               /* samples whose stack ends here too early */
    uint64_t unnamed;           /* frames */
    uint64_t unnamed_samples;   /* those whose own code is such a frame */
    const char *cut_advice;     /* the commonest cause and its remedy, or NULL */
    const char *unnamed_advice; /* likewise */
    uint64_t advice_lead;       /* how many more frames that is for than not */
    uint64_t cut_by_state[STACK_STATE_COUNT];
    perch_stack_state commonest_cut;
};

/* The waits for which no stack could be had. */
struct stackless {
    uint64_t samples, ns;
    uint64_t all_ns; /* of all waits */
};

/* How far a profile can be trusted. A zeroed one is empty. */
struct quality {
    uint64_t samples, lost;
    uint64_t overflowed;            /* of the lost: those that found a buffer full */
    uint64_t complete, joined, cut; /* samples; the rest are unchecked */
    uint64_t frames, unnamed;       /* each counted once for every sample that has it */
    uint64_t unnamed_samples;
    uint64_t unread;          /* samples that lack managed frames */
    struct cpu_time cpu_time; /* of whole recordings, whatever the filters keep of them */
    struct stackless stackless;
    VEC(struct binary_quality) binaries; /* worst first */
    struct pool strings;
};

/* Counts `frames` without a name, of which `leaves` were sampled. `binary` may be NULL. The advice
 * outlives the quality. Both return false when memory runs out. */
bool quality_add_unnamed(struct quality *quality, const char *binary, uint64_t frames,
                         uint64_t leaves, const char *advice);
bool quality_merge(struct quality *quality, const struct quality *other);
bool quality_is_poor(const struct quality *quality);
const char *quality_lost_advice(const struct quality *quality);      /* NULL if none were lost */
const char *quality_missed_advice(const struct cpu_time *time);      /* NULL if too little was */
const char *quality_unread_advice(const struct quality *quality);    /* NULL if none were */
const char *quality_stackless_advice(const struct quality *quality); /* NULL if too few are */
void quality_write_json(const struct quality *quality, struct json *json, const char *key);
void quality_free(struct quality *quality);
