/* The reader's state, which opening (open.c) and reading (reader.c) share. */
#pragma once

#include "perfdata/file_header.h"
#include "perfdata/part.h"
#include "perfdata/read_ahead.h"
#include "records/deferred.h"
#include "records/order.h"

struct perch_reader {
    perch_reader_options options;
    char *name;
    perch_header *header;
    struct decoder *decoder; /* looks at records as they are taken */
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
    void *lent_copy; /* these two may hold the record that was delivered last */
    struct window *lent_window;

    /* While there is a thread that reads ahead, the rest is the caller's, and all above is the
     * thread's, but for the header and the damage. */
    char apart[CACHE_LINE];
    struct read_ahead *ahead;
    bool wants_ahead;
    struct decoder *callers_decoder; /* `decoder` itself, without the thread */
    enum stack_need stack_need;
    struct out filled; /* the last sample, if it was hollow */
    bool has_lost_record;
    struct deferred deferred;
    bool joins_chains;
};

/* Reads up to the first of the kernel's records, so that a pipe's header is as whole as a file's.
 */
int reader_start(perch_reader *reader, perch_error *error);

/* Says how much of each stack copy is needed, and whether it may lie in a mapping of the file. */
void reader_need_stacks(perch_reader *reader, enum stack_need need, bool may_map);

/* Has a thread of its own read ahead from the next record on, if it is a large file of stack
 * copies. The caller then uses nothing of the reader but its records and its header. */
void reader_read_ahead(perch_reader *reader);

/* Frees the records that wait. */
void reader_stop(perch_reader *reader);
