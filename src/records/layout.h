/* The layout of each type of record. */
#pragma once

#include "records/walk.h"

struct layout {
    const char *name;
    void (*walk)(struct walk *walk); /* NULL for a type without a body */
    size_t body_size;
};

/* NULL for a type that we do not know. */
const struct layout *layout_find(uint32_t type);

/* Whether records of this type end with the id trailer, when their event asks for one. */
static inline bool type_has_trailer(uint32_t type) {
    return type != PERF_RECORD_SAMPLE && type < RECORD_FIRST_USER_TYPE;
}

void walk_sample(struct walk *walk);
void walk_attr(struct walk *walk, struct attr *attr, uint32_t size);

/* Counter values, as the event's read_format lays them out. */
void walk_read_values(struct walk *walk, uint64_t *time_enabled, uint64_t *time_running,
                      const perch_read_value **values, size_t *count);

/* The id trailer, which is the last thing in its record. */
void walk_trailer(struct walk *walk);
