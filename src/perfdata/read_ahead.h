/* A thread that reads a file's records, unpacks them and puts them in order, while the caller works
 * on earlier ones. They cross over in batches.
 *
 * The two share the header and the state of damage. So before the thread changes either, it waits
 * until the caller has used up every record and is itself waiting for more.
 */
#pragma once

#include "perfdata/hollow.h"

struct read_ahead;

struct progress {
    uint64_t done, total;
};

struct frame_source {
    void *context;
    /* Lends the next frame, or returns false at the end. */
    bool (*next)(void *context, struct frame *frame);
    /* Gives up the memory of that frame, which begins at `item`, or NULL if it has none of its own.
     */
    void *(*take)(void *context, const void *item);
    struct progress (*progress)(const void *context);
};

/* Starts the thread, after setting *result, which the source may use. Returns false if it cannot,
 * with *result NULL. */
bool read_ahead_start(struct frame_source source, const perch_listener *listener,
                      struct read_ahead **result);

/* Ends the thread. */
void read_ahead_free(struct read_ahead *ahead);

/* For the caller. Returns 1 and lends a frame until the next call, or 0 at the end. */
int read_ahead_next(struct read_ahead *ahead, struct frame *frame, perch_error *error);

/* Lends the frame that comes after `distance` others, if it is there by now, until it has been
 * delivered. */
bool read_ahead_peek(struct read_ahead *ahead, size_t distance, struct frame *frame);

/* What follows is for the source. */

/* Returns once the caller is waiting, which it does until the source has returned. */
void read_ahead_wait_for_caller(struct read_ahead *ahead);

/* Its notes reach the caller's listener, on the caller's thread. */
const perch_listener *read_ahead_listener(struct read_ahead *ahead);
