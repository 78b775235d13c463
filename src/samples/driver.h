/* The state behind perch_samples. It is private to this folder. */
#pragma once

#include "samples/backlog.h"
#include "samples/filter.h"
#include "samples/lookahead.h"
#include "samples/samples.h"
#include "samples/stacks.h"
#include "samples/waits.h"
#include "samples/weights.h"

/* The tables of names that came with the source. names.c may take them out of its header. */
struct source_table {
    struct name_table *table;
    bool is_ours; /* it has left the header */
};

/* What quality.c counts as the samples go by. */
struct quality_counts {
    uint64_t by_state[STACK_STATE_COUNT]; /* samples delivered */
    struct map cuts;                      /* samples, by outermost location << 8 | state */
    uint64_t lost_records, lost_samples;  /* as LOST and LOST_SAMPLES count them */
    struct stackless stackless;
};

struct perch_samples {
    /* open.c makes and frees all of it. */
    perch_input input;
    struct source source;
    perch_reader *reader; /* NULL when the source is the caller's */
    struct binary_set *binaries;
    VEC(struct source_table) source_tables;

    /* The stages, in their order. Each is changed only through its own header. */
    struct lookahead *lookahead; /* or NULL */
    struct filter filter;
    struct weights weights;
    struct machine machine;
    struct unwinder *unwinder;
    struct chain chain;
    struct backlog *backlog; /* or NULL */
    char apart[CACHE_LINE];
    struct locations locations;
    struct stacks stacks;
    struct wait_state waits;
    struct quality_counts counts;

    /* samples.c takes a record through them. */
    size_t stackless_events;
    bool keeps_no_stacks, gives_records_only;
    struct thread *thread; /* of the last record, if it was a sample */
    perch_sample sample;

    VEC(const perch_frame *) frames; /* what names.c has lent */
};

/* The source's next record. */
static inline int samples_read(perch_samples *samples, const perch_record **record,
                               perch_error *error) {
    return samples->lookahead
               ? lookahead_next(samples->lookahead, record, &samples->chain.draft, error)
               : samples->source.next(samples->source.context, record, error);
}

/* The build id that the recording lists for what a record maps, or NULL. */
const perch_build_id *samples_listed_id(const perch_samples *samples, const perch_record *record);

/* Notes a record that is no sample, and a sample that is delivered. The third is for that sample's
 * stack as it was before any frame was hidden, and returns false when memory runs out. */
void quality_count_record(struct quality_counts *counts, const perch_record *record);
void quality_count_sample(struct quality_counts *counts, const perch_sample *sample);
bool quality_count_cut(perch_samples *samples, uint32_t stack, perch_stack_state state);

/* Of the last sample. */
static inline struct stack_origin samples_origin(const perch_samples *samples, uint64_t time) {
    return stacks_origin(&samples->stacks, samples->thread, time);
}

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
