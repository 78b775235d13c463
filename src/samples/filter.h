/* The filters of a perch_input, apart from those on a tracepoint's fields. */
#pragma once

#include <perch/samples.h>

#include "base/vec.h"
#include "perfdata/header.h"
#include "samples/patterns.h"

struct range {
    uint64_t first, last;
};

typedef VEC(struct range) range_list;

struct filter {
    const perch_input *input;
    range_list pids, tids, cpus; /* an empty one lets everything pass */
    struct range time;
    bool awaits_origin; /* `time` counts from the first sample, which is still to come */
    struct patterns patterns;
    const char *last_comm;
    bool last_comm_passes;
    bool picks_tasks, picks_moments;
};

/* The caller frees the filter even after a failure. */
int filter_init(struct filter *filter, const perch_input *input, perch_error *error);
void filter_free(struct filter *filter);

void filter_set_origin(struct filter *filter, uint64_t time);

bool filter_passes_labels(const struct filter *filter, const perch_header *header);
bool filter_passes_event(const struct filter *filter, const perch_event *event);

bool filter_has_task(const struct filter *filter, const perch_record *record);
bool filter_has_moment(struct filter *filter, const perch_record *record, const char *comm);

static inline bool filter_passes_task(const struct filter *filter, const perch_record *record) {
    return !filter->picks_tasks || filter_has_task(filter, record);
}

/* CPU, time and the thread's name. Equal names are expected at the same address. */
static inline bool filter_passes_moment(struct filter *filter, const perch_record *record,
                                        const char *comm) {
    return !filter->picks_moments || filter_has_moment(filter, record, comm);
}

/* `frames` are those at the sampled address. */
bool filter_looks_at_code(const perch_input *input);
bool filter_passes_code(const struct filter *filter, const perch_frame *frames, size_t count);
