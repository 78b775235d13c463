/* The driver of the pipeline, as the folders above it see it. */
#pragma once

#include <perch/samples.h>

#include "base/json.h"
#include "perfdata/header.h"

/* Records in time order, with the contract of perch_reader_next. A live one may say -EAGAIN. */
struct source {
    void *context;
    int (*next)(void *context, const perch_record **record, perch_error *error);
    perch_header *header;
    bool live; /* its processes run here and now, so binaries are held as they are mapped */
};

bool input_has_filter(const perch_input *input);

/* The source outlives the handle. input->path is not used. */
int samples_open_source(const struct source *source, const perch_input *input,
                        perch_samples **result, perch_error *error);

/* Has other threads load symbols and name addresses while samples stream. It pays when names are
 * not needed before the end. */
void samples_name_ahead(perch_samples *samples);

/* As perch_samples_next, but it stops at every record. `sample` is NULL for a record that is not a
 * sample, and for a sample that the filters drop. */
int samples_step(perch_samples *samples, const perch_record **record, const perch_sample **sample,
                 perch_error *error);

/* The call chain of the last sample, after unwinding, as a recording stores it. It is lent until
 * the next step. Returns its length, or a negative errno. */
int samples_chain(perch_samples *samples, const uint64_t **chain, perch_error *error);

/* Puts into `header` the build id of every binary that a delivered sample has hit, and with
 * `with_names` a table of the names there, in place of the tables that it had. */
int samples_store_names(perch_samples *samples, perch_header *header, bool with_names,
                        perch_error *error);

/* Counts as hit the kernel functions that a tracepoint's fields point at, such as `call_site`. */
int samples_hit_fields(perch_samples *samples, const perch_sample *sample, perch_error *error);

/* Names one address of the last sample's process or of the kernel, such as a branch's target or a
 * pointer in a tracepoint. The frame is the outermost there, and lasts as long as the handle.
 * NULL when memory runs out. */
const perch_frame *samples_name_ip(perch_samples *samples, uint64_t ip);

/* A thread's name now, or NULL. It lasts as long as the handle. */
const char *samples_comm(perch_samples *samples, int32_t tid);

enum { STACK_STATE_COUNT = PERCH_STACK_CUT_NO_BINARY + 1 };

/* What is wrong in one binary. */
struct binary_quality {
    const char *name;
    uint64_t cut;               /* samples whose stack ends here too early */
    uint64_t unnamed;           /* frames */
    uint64_t unnamed_samples;   /* those whose own code is such a frame */
    const char *cut_advice;     /* the commonest cause and its remedy, or NULL */
    const char *unnamed_advice; /* likewise */
    uint64_t cut_by_state[STACK_STATE_COUNT];
    perch_stack_state commonest_cut;
};

/* How far a profile can be trusted. A zeroed one is empty. */
struct quality {
    uint64_t samples, lost;
    uint64_t overflowed;            /* of the lost: those that found a buffer full */
    uint64_t complete, joined, cut; /* samples; the rest are unchecked */
    uint64_t frames, unnamed;       /* each counted once for every sample that has it */
    uint64_t unnamed_samples;
    VEC(struct binary_quality) binaries; /* worst first */
    struct pool strings;
};

uint64_t samples_lost(const perch_samples *samples);

/* Adds the figures of the samples delivered so far. It names all their frames. */
int samples_add_quality(perch_samples *samples, struct quality *quality, perch_error *error);
bool quality_merge(struct quality *quality, const struct quality *other);
bool quality_is_poor(const struct quality *quality);
const char *quality_lost_advice(const struct quality *quality); /* NULL if none were lost */
void quality_write_json(const struct quality *quality, struct json *json, const char *key);
void quality_free(struct quality *quality);
