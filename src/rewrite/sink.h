/* Where the steps of a perch_samples become a recording. The recorder and `rewrite` share it. */
#pragma once

#include <perch/writer.h>
#include <stdatomic.h>

#include "rewrite/anonymize.h"
#include "samples/samples.h"

struct sink_options {
    perch_writer_options writer;
    bool unwind;                   /* stack dumps become marked call chains */
    bool build_ids;                /* store the build ids of the binaries that samples hit */
    bool embed_names;              /* and the names there */
    bool writes_behind;            /* as with writer_write_behind */
    struct anonymizer *anonymizer; /* or NULL; the caller finishes it */
    const atomic_bool *gives_up;   /* as for writer_open */
};

struct sink;

/* Writes the header of `samples` to `fd`, which stays open. `name` is for messages. `samples`
 * outlives the sink. */
int sink_open(int fd, const char *name, perch_samples *samples, const struct sink_options *options,
              struct sink **result, perch_error *error);

/* Does not finish. What was flushed stays readable. */
void sink_close(struct sink *sink);

/* Takes what the last perch_samples_next_record gave. A sample that the filters dropped is left
 * out. */
int sink_write(struct sink *sink, const perch_record *record, const perch_sample *sample,
               perch_error *error);

/* Ends a round and hands everything to the system, so that a kill leaves a usable file. */
int sink_flush(struct sink *sink, perch_error *error);

/* Stores build ids and names, and completes the file. */
int sink_finish(struct sink *sink, perch_error *error);

/* The bytes so far. After finishing, the recording's size. */
uint64_t sink_size(const struct sink *sink);
