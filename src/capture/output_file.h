/* One pass of records through the pipeline, with the file that they are written to. All that the
 * pipeline gathers goes with it, so a recorder that changes files stays the same size. Only the
 * cache of images lives on. */
#pragma once

#include "capture/capture.h"
#include "capture/destination.h"
#include "capture/preamble.h"
#include "rewrite/sink.h"

struct recorder {
    perch_capture *capture;
    perch_capture_output options; /* `path` is set */
    struct image_cache *cache;
};

struct output_file {
    const struct recorder *recorder;
    perch_header *header;
    struct preamble preamble;
    struct source rest; /* what follows the preamble */
    perch_samples *samples;
    struct destination file;
    struct sink *sink; /* NULL without a file */
};

/* Makes a pipeline for `source`. If that goes on from an earlier one, `before` is what is alive at
 * its start, and else NULL. */
int output_file_new(const struct recorder *recorder, struct source source,
                    const struct machine *before, struct output_file **result, perch_error *error);
void output_file_free(struct output_file *output);

#define AUTO_OUTPUT CLEANUP(output_file_cleanup)

static inline void output_file_cleanup(struct output_file **output) {
    output_file_free(*output);
}

/* Makes one for the capture's own records, in place of *output, which may be NULL. The binaries of
 * the old one go to *earlier, in place of those there, and so stay in the cache. */
int output_file_renew(const struct recorder *recorder, struct output_file **output,
                      struct binary_set **earlier, perch_error *error);

/* Lets go of the binaries in *earlier, and so ends a round of the cache. */
void recorder_release(const struct recorder *recorder, struct binary_set **earlier);

/* Creates the file, under its temporary name. */
int output_file_create(struct output_file *output, perch_error *error);

/* As perch_samples_next_record, but it waits for one. */
int output_file_step(struct output_file *output, const perch_record **record,
                     const perch_sample **sample, perch_error *error);

/* Whether the record of the last step was part of the preamble. */
static inline bool output_file_is_in_preamble(const struct output_file *output) {
    return output->preamble.decoder;
}

/* Stores the names, completes the file, and adds it to the summary. */
int output_file_finish(struct output_file *output, perch_error *error);

/* Records with `backtrack_ns`. */
int record_backtrack(const struct recorder *recorder, perch_error *error);
