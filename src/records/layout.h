/* The layout of each type of record. */
#pragma once

#include "records/walk.h"

struct layout {
    const char *name;
    void (*walk)(struct walk *walk); /* NULL for a type whose content is just bytes to us */
    size_t body_size;
};

/* Those of neighbouring types. */
struct layout_table {
    const struct layout *layouts;
    uint32_t first_type, count;
};

extern const struct layout_table kernel_layouts, perf_layouts, simpleperf_layouts;

/* Never NULL: a type that we do not know has a zeroed layout. */
const struct layout *layout_find(uint32_t type);

/* Walks over all that follows walk->record's header, as `event` lays it out. */
void walk_record(struct walk *walk, const struct layout *layout, const perch_event *event);

#define IDENTITY_FIELDS                                                                            \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)

/* What a sample or a trailer with these fields adds to perch_record.known. */
static inline uint64_t known_fields(uint64_t fields) {
    return (fields & IDENTITY_FIELDS) | (fields & PERF_SAMPLE_IDENTIFIER ? PERF_SAMPLE_ID : 0);
}

void walk_sample(struct walk *walk);
void walk_attr(struct walk *walk, struct attr *attr, uint32_t size);

/* Counter values, as the event's read_format lays them out. */
void walk_read_values(struct walk *walk, uint64_t *time_enabled, uint64_t *time_running,
                      const perch_read_value **values, size_t *count);

void walk_cpus(struct walk *walk, const int32_t **cpus, size_t *count);

/* The id trailer, which is the last thing in its record. */
void walk_trailer(struct walk *walk);
