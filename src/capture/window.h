/* The recent past of a capture, in bounded memory. */
#pragma once

#include "capture/rebase.h"

struct window {
    /* Set by the owner. */
    uint64_t span, max_size; /* nanoseconds and bytes */
    const struct event_list *events;

    /* The rest starts zeroed. */
    struct decoder *decoder;
    struct chunk *oldest, *newest;
    size_t size;
    struct ledger ledger; /* as of the start of the oldest chunk */
    struct rebase totals; /* likewise */

    /* While it is read. */
    struct out preamble;
    const struct out *reading;
    const struct chunk *next_chunk;
    size_t position;
    uint64_t start;
    struct rebase rebase;
};

/* Keeps a copy of the record, and forgets what has grown too old. */
int window_add(struct window *window, const perch_record *record, perch_error *error);

/* Makes window_next give the threads and maps, and then the records of the span before `now`. */
int window_rewind(struct window *window, uint64_t now, perch_error *error);

/* The `next` of a struct source. */
int window_next(void *context, const perch_record **result, perch_error *error);

void window_free(struct window *window);
