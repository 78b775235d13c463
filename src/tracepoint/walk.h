/* The state of a walk over one event's fields, so that the library can keep one on the stack. */
#pragma once

#include "tracepoint/eventheader.h"

enum { WALK_DEPTH_LIMIT = 32, WALK_DEFAULT_ITEM_LIMIT = 4096 };

/* A struct or an array that the walk is inside. */
struct walk_level {
    struct definition definition;
    bool is_array;
    uint32_t left;     /* members or elements */
    size_t members_at; /* in the definitions; each struct of an array reads them again */
};

struct perch_walk {
    perch_walk_options options;
    const perch_format *format; /* NULL before a start, and after a failure */
    const uint8_t *raw;
    size_t raw_size;
    size_t next_field, field_end; /* those of the format that are still to come */
    struct eventheader event;
    uint32_t item_count;
    perch_item item;
    size_t depth;
    struct walk_level levels[WALK_DEPTH_LIMIT];
};

/* As perch_walk_start, with default options, for a walk that nothing has set up. */
int walk_begin(perch_walk *walk, const perch_format *format, const uint8_t *raw, size_t raw_size,
               perch_error *error);

/* Finds the first value of this name, in a struct or not, in an EventHeader event. */
bool walk_find(const perch_format *format, const uint8_t *raw, size_t raw_size, struct span name,
               perch_field_value *value);
