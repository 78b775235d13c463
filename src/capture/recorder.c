/* Recording a capture as it happens, to one file or to a series. */
#include <errno.h>

#include "base/clock.h"
#include "base/error.h"
#include "capture/output_file.h"
#include "capture/rebase.h"

/* A kill costs this much of a recording, and two batches. */
#define FLUSH_INTERVAL (250 * NS_PER_MS)
#define LEAST_ROTATION (10 * NS_PER_MS)

static bool is_full(const struct output_file *output, const struct recorder *recorder) {
    return recorder->options.max_size && sink_size(output->sink) >= recorder->options.max_size;
}

/* Writes until the file is to end. Returns 1 if another is to follow. */
static int fill_file(struct output_file *output, const struct recorder *recorder,
                     struct rebase *rebase, perch_error *error) {
    const struct live_source *live = &recorder->capture->live;
    bool rotates = recorder->options.rotate_ns, has_news = false;
    uint64_t flush_at = clock_ns(CLOCK_MONOTONIC) + FLUSH_INTERVAL;
    const perch_record *record;
    const perch_sample *sample;
    int status;
    while ((status = output_file_step(output, recorder, &record, &sample, error)) > 0) {
        if (record->type != PERCH_RECORD_FINISHED_ROUND) {
            has_news = true;
            record = rebase_apply(rebase, record);
            status = record ? sink_write(output->sink, record, sample, error) : fail_memory(error);
            if (status == 0 && sample && is_full(output, recorder))
                return rotates;
        } else if (rotates && live->flags & BATCH_SNAPSHOT) {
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

static int open_output(struct output_file *output, const struct recorder *recorder,
                       perch_error *error) {
    int status = output_file_open_live(output, recorder, error);
    return status < 0 ? status : output_file_open_file(output, recorder, error);
}

static int tell_what_is_kept(int status, perch_error *error) {
    if (status != -ENOSPC && status != -EDQUOT && status != -EFBIG)
        return status;
    return fail_within(error, status,
                       "out of space, so recording has stopped; what was written can be read");
}

static int record_one_file(struct output_file *output, const struct recorder *recorder,
                           perch_error *error) {
    /* Only now is it sure that there will be a recording to take the place of the last. */
    int status = destination_replace(&output->file, false, error);
    if (status < 0)
        return status;
    struct rebase rebase CLEANUP(rebase_free) = {0};
    status = fill_file(output, recorder, &rebase, error);
    perch_capture_request(recorder->capture, PERCH_REQUEST_STOP);
    if (status == 0 && is_full(output, recorder))
        notify(recorder->capture->listener, "the recording has reached its size limit");
    return tell_what_is_kept(status < 0 ? status : output_file_finish(output, recorder, error),
                             error);
}

static int record_series(struct output_file *output, const struct recorder *recorder,
                         perch_error *error) {
    size_t rescued = destination_rescue(&output->file);
    if (rescued)
        notify(recorder->capture->listener,
               "%zu unfinished file%s of an earlier run joined the series, ending in .cut", rescued,
               plural(rescued));
    struct rebase rebase CLEANUP(rebase_free) = {0};
    for (;;) {
        int more = fill_file(output, recorder, &rebase, error);
        int status = more < 0 ? more : output_file_finish(output, recorder, error);
        if (status == 0)
            status = destination_add_to_series(&output->file, error);
        if (status < 0) {
            output->file.temporary[0] = 0; /* it is not whole, so it keeps its hidden name */
            return tell_what_is_kept(status, error);
        }
        if (recorder->options.keep)
            destination_prune(&output->file, recorder->options.keep);
        if (!more)
            return 0;
        if (!rebase_restart(&rebase, &rebase, &recorder->capture->live.ledger))
            return fail_memory(error);
        output_file_close(output);
        status = open_output(output, recorder, error);
        if (status < 0)
            return status;
    }
}

static int record_live(const struct recorder *recorder, perch_error *error) {
    struct output_file output CLEANUP(output_file_close) = NO_OUTPUT;
    int status = open_output(&output, recorder, error);
    recorder->capture->drain.snapshot_every_ns = recorder->options.rotate_ns;
    if (status == 0)
        status = capture_start(recorder->capture, error);
    if (status < 0)
        return status;
    return recorder->options.rotate_ns ? record_series(&output, recorder, error)
                                       : record_one_file(&output, recorder, error);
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
    capture->live.ledger.ignores_maps =
        !recorder.options.rotate_ns && !recorder.options.backtrack_ns;
    status = recorder.options.backtrack_ns ? record_backtrack(&recorder, error)
                                           : record_live(&recorder, error);
    perch_capture_request(capture, PERCH_REQUEST_STOP);
    return status;
}
