/* The reader's state, which opening (open.c) and reading (reader.c) share. */
#pragma once

#include "perfdata/file_header.h"
#include "perfdata/part.h"
#include "records/deferred.h"
#include "records/order.h"

struct perch_reader {
    perch_reader_options options;
    char *name;
    perch_header *header;
    struct decoder *decoder;
    struct file_contents contents;
    bool is_pipe;
    struct damage damage;

    VEC(struct part *) parts;
    struct part *part;   /* the one being read; NULL when all have ended */
    perch_error failure; /* waits until the records before it have been delivered */

    struct order order;   /* the records that were read and not yet delivered */
    uint64_t round_start; /* the part's `taken` when the last round ended, plus stack copies that it
                             left in the file */
    uint64_t copied_bytes; /* of the waiting records that are copies */
    bool is_surveyed;      /* so the parts' floors release records, and rounds do not */
    bool is_step_next;     /* the step that is being taken needs no sorting, and so no queue */

    struct windows windows;
    void *lent_copy; /* these three may hold the record that was delivered last */
    struct window *lent_window;
    struct out filled;
    enum stack_need stack_need;

    struct deferred deferred;
    bool joins_chains;
};

/* Reads up to the first of the kernel's records, so that a pipe's header is as whole as a file's.
 */
int reader_start(perch_reader *reader, perch_error *error);

/* Frees the records that wait. */
void reader_stop(perch_reader *reader);
