/* One pass of records through the pipeline, with the file that they are written to. All that the
 * pipeline gathers goes with the output, so a recorder that changes files stays the same size. */
#pragma once

#include "capture/capture.h"
#include "capture/destination.h"
#include "rewrite/sink.h"

struct recorder {
    perch_capture *capture;
    perch_capture_output options; /* `path` is set */
};

struct output_file {
    perch_header *header;
    perch_samples *samples;
    struct destination file;
    struct sink *sink; /* NULL without a file */
};

#define NO_OUTPUT ((struct output_file){.file.fd = -1})

/* An output file is opened in these steps, and closed even after a failure. */
int output_file_make_header(struct output_file *output, const struct recorder *recorder,
                            perch_error *error);
int output_file_open_samples(struct output_file *output, const struct recorder *recorder,
                             struct source source, perch_error *error);
int output_file_open_file(struct output_file *output, const struct recorder *recorder,
                          perch_error *error);
void output_file_close(struct output_file *output);

/* The first two steps, for the capture's own records. After the start they begin with the threads
 * and maps that are alive. */
int output_file_open_live(struct output_file *output, const struct recorder *recorder,
                          perch_error *error);

/* As samples_step, but it waits for a record. */
int output_file_step(struct output_file *output, const struct recorder *recorder,
                     const perch_record **record, const perch_sample **sample, perch_error *error);

/* Stores the names, completes the file, and adds it to the summary. */
int output_file_finish(struct output_file *output, const struct recorder *recorder,
                       perch_error *error);

/* Records with `backtrack_ns`. */
int record_backtrack(const struct recorder *recorder, perch_error *error);
