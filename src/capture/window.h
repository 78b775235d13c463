/* The recent past of a capture, in bounded memory. */
#pragma once

#include "capture/rebase.h"

/* A place among the records. */
struct window_position {
    struct chunk *chunk;
    size_t at;
};

struct window {
    /* Set by the owner. */
    uint64_t span, max_size; /* nanoseconds and bytes */
    const struct event_list *events;

    /* The rest starts zeroed. */
    struct decoder *decoder;
    struct out encoded; /* one record */
    struct window_position oldest;
    struct chunk *newest;
    size_t size;    /* of the chunks */
    uint64_t start; /* a span before now */

    /* What the forgotten records have left behind. */
    struct machine machine;
    size_t renewed_size; /* of the machine, when it last held only what was alive */
    struct rebase totals;

    /* While it is read. */
    struct window_position reading;
    struct rebase rebase;
};

/* The owner frees the window even after a failure. */
int window_init(struct window *window, perch_error *error);
void window_free(struct window *window);

/* Keeps a copy of the record, and forgets the oldest if there is no room. */
int window_add(struct window *window, const perch_record *record, perch_error *error);

/* Forgets what lies more than a span before `now`. */
int window_advance(struct window *window, uint64_t now, perch_error *error);

/* Makes window_next give all the records, which follow on window->machine. */
int window_rewind(struct window *window, perch_error *error);

/* The `next` of a struct source. */
int window_next(void *context, const perch_record **result, perch_error *error);
