/* Recording a capture as it happens, to one file or to a series. */
#include <errno.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/error.h"
#include "capture/config.h"
#include "capture/output_file.h"
#include "capture/rebase.h"

/* A kill costs this much of a recording, and two batches. */
#define FLUSH_INTERVAL (250 * NS_PER_MS)
#define LEAST_ROTATION (10 * NS_PER_MS)

/* A capture that goes straight to a file, or to one after the other. */
struct series {
    const struct recorder *recorder;
    struct output_file *output;
    struct binary_set *earlier; /* of the last file, until this one has taken what it needs */
    struct rebase rebase;
};

static void series_free(struct series *series) {
    output_file_free(series->output);
    binary_set_free(series->earlier);
    rebase_free(&series->rebase);
}

static bool is_full(const struct series *series) {
    uint64_t limit = series->recorder->options.max_size;
    return limit && sink_size(series->output->sink) >= limit;
}

/* Writes until the file is to end. Returns 1 if another is to follow. */
static int fill_file(struct series *series, perch_error *error) {
    const struct recorder *recorder = series->recorder;
    struct output_file *output = series->output;
    bool rotates = recorder->options.rotate_ns, has_news = false;
    uint64_t flush_at = clock_ns(CLOCK_MONOTONIC) + FLUSH_INTERVAL;
    const perch_record *record;
    const perch_sample *sample;
    int status;
    while ((status = output_file_step(output, &record, &sample, error)) > 0) {
        if (!output_file_is_in_preamble(output))
            recorder_release(recorder, &series->earlier);
        if (record->type != PERCH_RECORD_FINISHED_ROUND) {
            has_news = true;
            record = rebase_apply(&series->rebase, record);
            status = record ? sink_write(output->sink, record, sample, error) : fail_memory(error);
            if (status == 0 && sample && is_full(series))
                return rotates;
        } else if (rotates && recorder->capture->live.flags & BATCH_SNAPSHOT) {
            return 1;
        } else if (has_news && clock_ns(CLOCK_MONOTONIC) >= flush_at) {
            has_news = false;
            flush_at = clock_ns(CLOCK_MONOTONIC) + FLUSH_INTERVAL;
            status = sink_flush(output->sink, error);
        }
        if (status < 0)
            break;
    }
    return status;
}

static int begin_file(struct series *series, perch_error *error) {
    int status = output_file_renew(series->recorder, &series->output, &series->earlier, error);
    return status < 0 ? status : output_file_create(series->output, error);
}

static int tell_what_is_kept(int status, perch_error *error) {
    if (status == -ETIMEDOUT)
        return fail_within(error, status, "its reader has stalled, so the recording is cut short");
    if (status != -ENOSPC && status != -EDQUOT && status != -EFBIG)
        return status;
    return fail_within(error, status,
                       "out of space, so recording has stopped; what was written can be read");
}

static int record_one_file(struct series *series, perch_error *error) {
    perch_capture *capture = series->recorder->capture;
    /* Only now is it sure that there will be a recording to take the place of the last. */
    int status = destination_replace(&series->output->file, false, error);
    if (status < 0)
        return status;
    status = fill_file(series, error);
    capture_stop(capture);
    if (status == 0 && is_full(series))
        notify(capture->listener, "the recording has reached its size limit");
    return tell_what_is_kept(status < 0 ? status : output_file_finish(series->output, error),
                             error);
}

static int record_series(struct series *series, perch_error *error) {
    const perch_capture_output *options = &series->recorder->options;
    for (;;) {
        struct output_file *output = series->output;
        int more = fill_file(series, error);
        int status = more < 0 ? more : output_file_finish(output, error);
        if (status == 0)
            status = destination_add_to_series(&output->file, error);
        if (status < 0) {
            output->file.temporary[0] = 0; /* it is not whole, so it keeps its hidden name */
            return tell_what_is_kept(status, error);
        }
        if (options->keep)
            (more ? series_make_room : series_prune)(options->path, options->keep);
        if (!more)
            return 0;
        if (!rebase_restart(&series->rebase, &series->rebase, samples_machine(output->samples)))
            return fail_memory(error);
        status = begin_file(series, error);
        if (status < 0)
            return tell_what_is_kept(status, error);
    }
}

static int record_live(const struct recorder *recorder, perch_error *error) {
    const perch_capture_output *options = &recorder->options;
    CLEANUP(series_free) struct series series = {recorder};
    int status = begin_file(&series, error);
    recorder->capture->drain.snapshot_every_ns = options->rotate_ns;
    if (status == 0)
        status = capture_start(recorder->capture, error);
    if (status < 0)
        return status;
    return options->rotate_ns ? record_series(&series, error) : record_one_file(&series, error);
}

/* An earlier run may have ended on a full disk, so room is made before anything is written. */
static void tidy_series(const struct recorder *recorder) {
    const perch_capture_output *options = &recorder->options;
    size_t rescued = options->rotate_ns ? series_rescue(options->path) : 0;
    if (rescued)
        notify(recorder->capture->listener,
               "%zu unfinished file%s of an earlier run joined the series, ending in .cut", rescued,
               plural(rescued));
    if (options->keep)
        series_make_room(options->path, options->keep);
}

static const char *contradiction(const perch_capture_output *options) {
    if (options->rotate_ns && options->backtrack_ns)
        return "a recording either rotates or backtracks, not both";
    if (options->keep && !options->rotate_ns && !options->backtrack_ns)
        return "--keep needs a series of files, from --rotate or --backtrack";
    if (options->rotate_ns && options->rotate_ns < LEAST_ROTATION)
        return "a rotation takes at least 0.01 seconds";
    return NULL;
}

static void tell_of_short_stacks(const perch_capture *capture) {
    const perch_capture_summary *summary = &capture->summary;
    uint64_t shortened = capture->drain.shortened_stacks;
    if (shortened)
        notify(capture->listener,
               "hits came faster than stacks could be unwound, so %" PRIu64 " stacks were "
               "shortened to keep their hits; --call-graph fp costs less",
               shortened);
    vec_each (counter, &capture->setup.counters->all) {
        uint32_t size = counter->attr.sample_stack_user;
        if (shortened || !(summary->cut_stacks + summary->joined_stacks) ||
            !event_is_call(&counter->spec) || !size || size == MAX_USER_STACK)
            continue;
        notify(capture->listener,
               "to leave room for every hit, only %" PRIu32 " bytes of each stack were copied; if "
               "hits are rare, --call-graph dwarf,64K gives deeper stacks",
               size);
        return;
    }
}

int perch_capture_record(perch_capture *capture, const perch_capture_output *output,
                         const perch_capture_summary **summary, perch_error *error) {
    *summary = &capture->summary;
    struct recorder recorder = {capture};
    int status = load_options(&recorder.options, output, error);
    if (status < 0)
        return status;
    const char *problem = capture->has_started ? "a capture can be started only once"
                                               : contradiction(&recorder.options);
    if (problem)
        return fail(error, PERCH_INVALID, "%s", problem);
    if (!recorder.options.path)
        recorder.options.path = "perf.data";
    if (recorder.options.no_unwind)
        lookout_free(&capture->live.lookout);
    AUTO_CACHE struct image_cache *cache = recorder.cache = image_cache_new();
    if (!cache)
        return fail_memory(error);
    tidy_series(&recorder);
    capture->drain.reads_often = recorder.options.backtrack_ns || recorder.options.max_size;
    status = recorder.options.backtrack_ns ? record_backtrack(&recorder, error)
                                           : record_live(&recorder, error);
    capture_stop(capture);
    if (status == 0)
        tell_of_short_stacks(capture);
    return status;
}
