/* The reader's state, which opening (open.c) and reading (reader.c) share. */
#pragma once

#include "perfdata/file_header.h"
#include "perfdata/part.h"
#include "perfdata/read_ahead.h"
#include "perfdata/waiting.h"
#include "records/deferred.h"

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

    struct waiting waiting;
    uint64_t round_start; /* the part's `taken` when the last round ended, plus stack copies that it
                             left in the file */
    bool is_surveyed;     /* so the parts' floors release records, and rounds do not */
    bool may_work_ahead;  /* a survey may have a thread */
    bool is_step_next;    /* the step that is being taken needs no sorting, and so no queue */

    enum stack_need stack_need;
    struct windows windows;

    /* While there is a thread that reads ahead, the rest is the caller's, and all above is the
     * thread's, but for the header and the damage. */
    char apart[CACHE_LINE];
    struct read_ahead *ahead;
    bool wants_ahead;
    struct decoder *callers_decoder; /* `decoder` itself, without the thread */
    struct decoder *peeker;          /* for reader_peek, or NULL */
    uint64_t position;               /* how many frames were delivered */
    struct frame last;
    perch_record *last_record;
    struct out filled; /* what was read for the last sample, if it was hollow */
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
 * copies, and another do any survey. The caller then uses nothing of the reader but its records and
 * its header. */
void reader_read_ahead(perch_reader *reader);

/* Whether reader_peek can ever show a sample with a stack copy. */
bool reader_can_peek(const perch_reader *reader);

/* Shows the record that will be at a later position, if it has been read by now. It is lent until
 * the next call, but the bytes that it points to last until it has been delivered. A sample may
 * have its stack copy in `hollow` instead, which is otherwise NULL. `record` is NULL for damage. */
bool reader_peek(perch_reader *reader, uint64_t position, const perch_record **record,
                 const struct hollow **hollow);

/* For STACK_ON_REQUEST. Returns 1, or as perch_reader_next would if the copy can no longer be read.
 */
int reader_give_stack(perch_reader *reader, perch_error *error);

/* Frees the records that wait. */
void reader_stop(perch_reader *reader);
