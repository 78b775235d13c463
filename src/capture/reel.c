#include "capture/reel.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>

#include "base/error.h"
#include "base/text.h"
#include "capture/census.h"
#include "capture/traces.h"

static int add_label(perch_header *header, const char *label, perch_error *error) {
    const char *equals = strchr(label, '=');
    if (!equals || equals == label)
        return fail(error, PERCH_SYNTAX, "the label '%s' is not of the form KEY=VALUE", label);
    AUTO_FREE char *key = strndup(label, (size_t)(equals - label));
    return key ? perch_header_set_label(header, key, equals + 1, error) : fail_memory(error);
}

int reel_make_header(struct reel *reel, const struct recorder *recorder, perch_error *error) {
    int status = capture_new_header(recorder->capture, &reel->header, error);
    for (const char *const *label = recorder->options.labels; status == 0 && label && *label;
         label++)
        status = add_label(reel->header, *label, error);
    return status;
}

int reel_open_samples(struct reel *reel, const struct recorder *recorder, struct source source,
                      perch_error *error) {
    perch_input input = {sizeof input, .listener = recorder->capture->listener,
                         .no_stitch = recorder->options.no_stitch};
    source.header = reel->header;
    return samples_open_source(&source, &input, &reel->samples, error);
}

int reel_open_live(struct reel *reel, const struct recorder *recorder, perch_error *error) {
    perch_capture *capture = recorder->capture;
    if (capture->has_started) {
        traces_announce(&capture->feed.announcer, &capture->setup.rings);
        census_of_cgroups(&capture->feed.announcer);
        ledger_announce(&capture->feed.ledger, &capture->feed.announcer);
    }
    int status = reel_make_header(reel, recorder, error);
    return status < 0 ? status : reel_open_samples(reel, recorder, capture_source(capture), error);
}

int reel_open_file(struct reel *reel, const struct recorder *recorder, perch_error *error) {
    const perch_capture_output *options = &recorder->options;
    int status = destination_open(&reel->file, options->path, error);
    if (status < 0)
        return status;
    if (reel->file.is_pipe && options->rotate_ns)
        return fail(error, PERCH_INVALID, "only files can be rotated; give -o a file's name");
    struct sink_options sink_options = {
        .writer = {.listener = recorder->capture->listener,
                   .pipe = reel->file.is_pipe,
                   .compression = options->compression},
        .unwind = !options->no_unwind,
        .build_ids = true,
        .embed_names = true,
    };
    const char *name = text_equal(options->path, "-") ? "standard output" : options->path;
    return sink_open(reel->file.fd, options->rotate_ns ? reel->file.temporary : name, reel->samples,
                     &sink_options, &reel->sink, error);
}

void reel_close(struct reel *reel) {
    sink_close(reel->sink);
    destination_close(&reel->file);
    perch_samples_close(reel->samples);
    perch_header_free(reel->header);
    *reel = NO_REEL;
    /* Else the allocator keeps for good what the largest debug file has ever needed. */
    malloc_trim(0);
}

int reel_step(struct reel *reel, const struct recorder *recorder, const perch_record **record,
              const perch_sample **sample, perch_error *error) {
    int status;
    while ((status = samples_step(reel->samples, record, sample, error)) == -EAGAIN)
        poll(&(struct pollfd){perch_capture_fd(recorder->capture), POLLIN}, 1, -1);
    return status;
}

int reel_finish(struct reel *reel, const struct recorder *recorder, perch_error *error) {
    /* Loading names can take seconds, and a kill during them must cost no samples. */
    int status = sink_flush(reel->sink, error);
    /* Not for a series: the workload goes on, and what another thread allocates is slow to be given
     * back. */
    if (!recorder->options.rotate_ns && !recorder->options.backtrack_ns)
        samples_name_ahead(reel->samples);
    struct quality quality CLEANUP(quality_free) = {0};
    if (status == 0)
        status = samples_add_quality(reel->samples, &quality, error);
    if (status == 0)
        status = sink_finish(reel->sink, error);
    if (status < 0)
        return status;
    perch_capture_summary *summary = &recorder->capture->summary;
    summary->samples += quality.samples;
    summary->lost += quality.overflowed;
    summary->skipped += quality.lost - quality.overflowed;
    summary->complete_stacks += quality.complete;
    summary->joined_stacks += quality.joined;
    summary->cut_stacks += quality.cut;
    summary->frames += quality.frames;
    summary->named_frames += quality.frames - quality.unnamed;
    summary->bytes += sink_size(reel->sink);
    summary->files++;
    return 0;
}
