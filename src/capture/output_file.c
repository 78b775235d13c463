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

static int make_header(struct output_file *output, perch_error *error) {
    const struct recorder *recorder = output->recorder;
    int status = capture_new_header(recorder->capture, &output->header, error);
    for (const char *const *label = recorder->options.labels; status == 0 && label && *label;
         label++)
        status = add_label(output->header, *label, error);
    return status;
}

static int next_record(void *context, const perch_record **record, perch_error *error) {
    struct output_file *output = context;
    int status =
        output_file_is_in_preamble(output) ? preamble_next(&output->preamble, record, error) : 0;
    return status ? status : output->rest.next(output->rest.context, record, error);
}

static int open_samples(struct output_file *output, perch_error *error) {
    const struct recorder *recorder = output->recorder;
    perch_input input = {sizeof input, .listener = recorder->capture->listener,
                         .no_stitch = recorder->options.no_stitch};
    struct source source = {output, next_record, output->header, .live = true, output->rest.fd};
    source.runtimes = output->rest.runtimes;
    source.preview = output->rest.preview;
    source.managed = capture_source(recorder->capture).managed;
    return samples_open(&source, &input, recorder->cache, &output->samples, error);
}

static bool write_preamble(struct output_file *output, const struct machine *before) {
    const perch_capture *capture = output->recorder->capture;
    struct announcer announcer = preamble_begin(&output->preamble, &capture->header->events);
    if (!announcer.records)
        return false;
    traces_announce(&announcer, &capture->setup.rings);
    announce_cgroups(&announcer);
    return machine_announce(before, &announcer, samples_machine(output->samples));
}

int output_file_new(const struct recorder *recorder, struct source source,
                    const struct machine *before, struct output_file **result, perch_error *error) {
    struct output_file *output = malloc(sizeof *output);
    if (!output)
        return fail_memory(error);
    *output = (struct output_file){recorder, .rest = source, .file.fd = -1};
    int status = make_header(output, error);
    if (status == 0)
        status = open_samples(output, error);
    if (status == 0 && before && !write_preamble(output, before))
        status = fail_memory(error);
    if (status < 0)
        output_file_free(output);
    else
        *result = output;
    return status;
}

void output_file_free(struct output_file *output) {
    if (!output)
        return;
    sink_close(output->sink);
    destination_close(&output->file);
    perch_samples_close(output->samples);
    preamble_free(&output->preamble);
    perch_header_free(output->header);
    free(output);
}

void recorder_release(const struct recorder *recorder, struct binary_set **earlier) {
    if (!*earlier)
        return;
    binary_set_free(*earlier);
    *earlier = NULL;
    image_cache_trim(recorder->cache);
    /* Else the allocator keeps for good what the largest debug file has ever needed. */
    malloc_trim(0);
}

int output_file_renew(const struct recorder *recorder, struct output_file **output,
                      struct binary_set **earlier, perch_error *error) {
    perch_capture *capture = recorder->capture;
    struct output_file *old = *output;
    struct source source = capture_source(capture);
    if (!recorder->options.no_unwind)
        source.preview = live_source_preview(&capture->live);
    int status = output_file_new(recorder, source, old ? samples_machine(old->samples) : NULL,
                                 output, error);
    if (status < 0)
        return status;
    live_source_set_consumer(&capture->live, (*output)->samples);
    if (old) {
        recorder_release(recorder, earlier);
        *earlier = samples_close_keeping_binaries(old->samples);
        old->samples = NULL;
        output_file_free(old);
    }
    return 0;
}

int output_file_create(struct output_file *output, perch_error *error) {
    const struct recorder *recorder = output->recorder;
    const perch_capture_output *options = &recorder->options;
    const atomic_bool *gives_up = &recorder->capture->was_told_to_stop;
    destination_close(&output->file);
    int status = destination_open(&output->file, options->path, gives_up, error);
    if (status < 0)
        return status;
    if (output->file.is_pipe && options->rotate_ns)
        return fail(error, PERCH_INVALID, "only files can be rotated; give -o a file's name");
    /* So many rings give more than one thread can order, intern and write. */
    bool is_crowded = output->rest.preview.jobs > 2;
    if (is_crowded)
        samples_start_backlog(output->samples, (struct charge_taker){0});
    struct sink_options sink_options = {
        .writer = {.listener = recorder->capture->listener,
                   .pipe = output->file.is_pipe,
                   .compression = options->compression},
        .unwind = !options->no_unwind,
        .build_ids = true,
        .embed_names = true,
        .writes_behind = is_crowded,
        .gives_up = gives_up,
    };
    const char *name = text_equal(options->path, "-") ? "standard output" : options->path;
    return sink_open(output->file.fd, options->rotate_ns ? output->file.temporary : name,
                     output->samples, &sink_options, &output->sink, error);
}

int output_file_step(struct output_file *output, const perch_record **record,
                     const perch_sample **sample, perch_error *error) {
    int status;
    while ((status = perch_samples_next_record(output->samples, record, sample, error)) == -EAGAIN)
        poll(&(struct pollfd){output->rest.fd, POLLIN}, 1, -1);
    return status;
}

static void note_cpu_time(struct output_file *output) {
    perch_capture *capture = output->recorder->capture;
    const struct cpu_time time = coverage_measure(&capture->live.coverage);
    if (!output->recorder->options.backtrack_ns)
        coverage_forget_before(&capture->live.coverage, UINT64_MAX);
    if (!output->file.is_pipe)
        output->header->cpu_time = time;
    cpu_time_add(&capture->cpu_time, &time);
    capture->summary.cpu_time_ns = capture->cpu_time.used_ns;
    capture->summary.missed_ns = capture->cpu_time.missed_ns;
    capture->summary.missed_advice = quality_missed_advice(&capture->cpu_time);
}

int output_file_finish(struct output_file *output, perch_error *error) {
    const struct recorder *recorder = output->recorder;
    /* Loading names can take seconds, and a kill during them must cost no samples. */
    int status = sink_flush(output->sink, error);
    /* Not for a series: the workload goes on, and what another thread allocates is slow to be given
     * back. */
    if (!recorder->options.rotate_ns && !recorder->options.backtrack_ns)
        samples_name_ahead(output->samples);
    note_cpu_time(output);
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
    summary->unread_stacks += quality.unread;
    summary->stackless_waits += quality.stackless.samples;
    summary->stackless_ns += quality.stackless.ns;
    summary->waiting_ns += quality.stackless.all_ns;
    summary->frames += quality.frames;
    summary->named_frames += quality.frames - quality.unnamed;
    summary->bytes += sink_size(output->sink);
    summary->files++;
    return 0;
}
