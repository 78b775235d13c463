#include "capture/output_file.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>

#include "base/error.h"
#include "base/text.h"
#include "capture/procfs.h"
#include "capture/traces.h"

static int add_label(perch_header *header, const char *label, perch_error *error) {
    const char *equals = strchr(label, '=');
    if (!equals || equals == label)
        return fail(error, PERCH_SYNTAX, "the label '%s' is not of the form KEY=VALUE", label);
    AUTO_FREE char *key = strndup(label, (size_t)(equals - label));
    return key ? perch_header_set_label(header, key, equals + 1, error) : fail_memory(error);
}

int output_file_make_header(struct output_file *output, const struct recorder *recorder,
                            perch_error *error) {
    int status = capture_new_header(recorder->capture, &output->header, error);
    for (const char *const *label = recorder->options.labels; status == 0 && label && *label;
         label++)
        status = add_label(output->header, *label, error);
    return status;
}

int output_file_open_samples(struct output_file *output, const struct recorder *recorder,
                             struct source source, perch_error *error) {
    perch_input input = {sizeof input, .listener = recorder->capture->listener,
                         .no_stitch = recorder->options.no_stitch};
    source.header = output->header;
    return samples_open_source(&source, &input, &output->samples, error);
}

int output_file_open_live(struct output_file *output, const struct recorder *recorder,
                          perch_error *error) {
    perch_capture *capture = recorder->capture;
    if (capture->has_started) {
        traces_announce(&capture->live.announcer, &capture->setup.rings);
        announce_cgroups(&capture->live.announcer);
        ledger_announce(&capture->live.ledger, &capture->live.announcer);
    }
    int status = output_file_make_header(output, recorder, error);
    return status < 0 ? status
                      : output_file_open_samples(output, recorder, capture_source(capture), error);
}

int output_file_open_file(struct output_file *output, const struct recorder *recorder,
                          perch_error *error) {
    const perch_capture_output *options = &recorder->options;
    int status = destination_open(&output->file, options->path, error);
    if (status < 0)
        return status;
    if (output->file.is_pipe && options->rotate_ns)
        return fail(error, PERCH_INVALID, "only files can be rotated; give -o a file's name");
    struct sink_options sink_options = {
        .writer = {.listener = recorder->capture->listener,
                   .pipe = output->file.is_pipe,
                   .compression = options->compression},
        .unwind = !options->no_unwind,
        .build_ids = true,
        .embed_names = true,
    };
    const char *name = text_equal(options->path, "-") ? "standard output" : options->path;
    return sink_open(output->file.fd, options->rotate_ns ? output->file.temporary : name,
                     output->samples, &sink_options, &output->sink, error);
}

void output_file_close(struct output_file *output) {
    sink_close(output->sink);
    destination_close(&output->file);
    perch_samples_close(output->samples);
    perch_header_free(output->header);
    *output = NO_OUTPUT;
    /* Else the allocator keeps for good what the largest debug file has ever needed. */
    malloc_trim(0);
}

int output_file_step(struct output_file *output, const struct recorder *recorder,
                     const perch_record **record, const perch_sample **sample, perch_error *error) {
    int status;
    while ((status = samples_step(output->samples, record, sample, error)) == -EAGAIN)
        poll(&(struct pollfd){perch_capture_fd(recorder->capture), POLLIN}, 1, -1);
    return status;
}

int output_file_finish(struct output_file *output, const struct recorder *recorder,
                       perch_error *error) {
    /* Loading names can take seconds, and a kill during them must cost no samples. */
    int status = sink_flush(output->sink, error);
    /* Not for a series: the workload goes on, and what another thread allocates is slow to be given
     * back. */
    if (!recorder->options.rotate_ns && !recorder->options.backtrack_ns)
        samples_name_ahead(output->samples);
    struct quality quality CLEANUP(quality_free) = {0};
    if (status == 0)
        status = samples_add_quality(output->samples, &quality, error);
    if (status == 0)
        status = sink_finish(output->sink, error);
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
    summary->bytes += sink_size(output->sink);
    summary->files++;
    return 0;
}
