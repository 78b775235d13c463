/* A pass over the times of a file's coming records. It lets a file whose rounds are long, or which
 * has none, be sorted in little memory.
 *
 * It goes in legs, each to the end of a round, and may run one leg ahead on another thread. What it
 * finds does not depend on that. */
#pragma once

#include "perfdata/stream.h"

/* Work that is too costly for each record is done after this many bytes of them. */
enum { STEP_SIZE = MEBIBYTE };

/* The times of one step's records. */
struct step_times {
    uint64_t floor; /* the oldest from this step on */
    uint64_t newest;
    bool is_sorted;
};

typedef VEC(struct step_times) step_list;

struct survey_options {
    const struct event_list *events;
    const struct input *input;
    const struct stream *reading; /* how far the file has been read */
    struct file_section data;
    uint64_t taken;    /* the bytes of the records that have been read, after unpacking */
    bool heeds_rounds; /* otherwise there is one leg */
    bool works_ahead;
};

/* NULL when memory runs out. Not for a pipe. */
struct survey *survey_new(const struct survey_options *options);
void survey_free(struct survey *survey);

/* Appends to `steps` until it has `count`, or all and then one without records. Returns false when
 * memory runs out. */
bool survey_reach(struct survey *survey, step_list *steps, uint64_t count);

/* Comes before a change to the events. `survey` may be NULL. */
void survey_pause(struct survey *survey);
