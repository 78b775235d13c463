/* One pass of records through the pipeline, with the file that they are written to. All that the
 * pipeline gathers goes with the reel, so a recorder that changes reels stays the same size. */
#pragma once

#include "capture/capture.h"
#include "capture/destination.h"
#include "rewrite/sink.h"

struct recorder {
    perch_capture *capture;
    perch_capture_output options; /* `path` is set */
};

struct reel {
    perch_header *header;
    perch_samples *samples;
    struct destination file;
    struct sink *sink; /* NULL without a file */
};

#define NO_REEL ((struct reel){.file.fd = -1})

/* A reel is loaded in these steps, and closed even after a failure. */
int reel_make_header(struct reel *reel, const struct recorder *recorder, perch_error *error);
int reel_open_samples(struct reel *reel, const struct recorder *recorder, struct source source,
                      perch_error *error);
int reel_open_file(struct reel *reel, const struct recorder *recorder, perch_error *error);
void reel_close(struct reel *reel);

/* The first two steps, for the capture's own records. After the start they begin with the threads
 * and maps that are alive. */
int reel_open_live(struct reel *reel, const struct recorder *recorder, perch_error *error);

/* As samples_step, but it waits for a record. */
int reel_step(struct reel *reel, const struct recorder *recorder, const perch_record **record,
              const perch_sample **sample, perch_error *error);

/* Stores the names, completes the file, and adds it to the summary. */
int reel_finish(struct reel *reel, const struct recorder *recorder, perch_error *error);

/* Records with `backtrack_ns`. */
int record_backtrack(const struct recorder *recorder, perch_error *error);
