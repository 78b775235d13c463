/* The state behind perch_samples, for the files of this folder and for src/profile. */
#pragma once

#include "samples/filter.h"
#include "samples/samples.h"
#include "samples/stacks.h"
#include "samples/weights.h"

struct source_table {
    struct name_table *table;
    bool is_ours; /* it has left the header */
};

struct perch_samples {
    perch_input input;
    struct source source;
    perch_reader *reader; /* NULL when the source came from elsewhere */

    struct filter filter;
    struct weights weights;
    struct binary_set *binaries;
    VEC(struct source_table) source_tables;
    struct unwinder *unwinder;
    struct machine machine;
    struct locations locations;
    struct stacks stacks;

    /* The samples of this many events, from the first, get no stack: nothing will show it. */
    size_t stackless_events;

    perch_sample sample;
    struct thread *thread; /* of the last record, if it was a sample */
    struct chain chain;
    VEC(const perch_frame *) frames;

    uint64_t by_state[STACK_STATE_COUNT]; /* samples delivered */
    struct map cuts;                      /* samples, by outermost location << 8 | state */
    uint64_t lost_records, lost_samples;  /* as LOST and LOST_SAMPLES count them */
};

static inline const struct stack_node *samples_node(const perch_samples *samples, uint32_t stack) {
    return &samples->stacks.nodes.items[stack];
}

/* The innermost location of a stack. */
static inline struct location *samples_leaf(const perch_samples *samples, uint32_t stack) {
    return locations_get(&samples->locations, samples_node(samples, stack)->key.location);
}

/* For each stack, the delivered samples whose stack is it or starts with it. The caller frees the
 * array. NULL when memory runs out. */
uint64_t *samples_stack_totals(const perch_samples *samples);

/* The location behind samples_name_ip, not yet named. NULL when memory runs out. */
struct location *samples_locate_ip(perch_samples *samples, uint64_t ip);

/* How many threads may look up names. */
unsigned samples_naming_jobs(const perch_samples *samples);
