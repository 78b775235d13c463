/* Recording a capture as it happens, to one file or to a series. */
#include <errno.h>

#include "base/clock.h"
#include "base/error.h"
#include "capture/rebase.h"
#include "capture/reel.h"

/* A kill costs this much of a recording, and two batches. */
#define FLUSH_INTERVAL (250 * NS_PER_MS)
#define LEAST_ROTATION (10 * NS_PER_MS)

static bool is_full(const struct reel *reel, const struct recorder *recorder) {
    return recorder->options.max_size && sink_size(reel->sink) >= recorder->options.max_size;
}

/* Writes until the file is to end. Returns 1 if another is to follow. */
static int fill_file(struct reel *reel, const struct recorder *recorder, struct rebase *rebase,
                     perch_error *error) {
    const struct feed *feed = &recorder->capture->feed;
    bool rotates = recorder->options.rotate_ns, has_news = false;
    uint64_t flush_at = clock_ns(CLOCK_MONOTONIC) + FLUSH_INTERVAL;
    const perch_record *record;
    const perch_sample *sample;
    int status;
    while ((status = reel_step(reel, recorder, &record, &sample, error)) > 0) {
        if (record->type != PERCH_RECORD_FINISHED_ROUND) {
            has_news = true;
            record = rebase_apply(rebase, record);
            status = record ? sink_write(reel->sink, record, sample, error) : fail_memory(error);
            if (status == 0 && sample && is_full(reel, recorder))
                return rotates;
        } else if (rotates && feed->marks & MARK_SNAPSHOT) {
            return 1;
        } else if (has_news && clock_ns(CLOCK_MONOTONIC) >= flush_at) {
            has_news = false;
            flush_at = clock_ns(CLOCK_MONOTONIC) + FLUSH_INTERVAL;
            status = sink_flush(reel->sink, error);
        }
        if (status < 0)
            break;
    }
    return status;
}

static int load_reel(struct reel *reel, const struct recorder *recorder, perch_error *error) {
    int status = reel_open_live(reel, recorder, error);
    return status < 0 ? status : reel_open_file(reel, recorder, error);
}

static int tell_what_is_kept(int status, perch_error *error) {
    if (status != -ENOSPC && status != -EDQUOT && status != -EFBIG)
        return status;
    return fail_within(error, status,
                       "out of space, so recording has stopped; what was written can be read");
}

static int record_one_file(struct reel *reel, const struct recorder *recorder, perch_error *error) {
    /* Only now is it sure that there will be a recording to take the place of the last. */
    int status = destination_replace(&reel->file, false, error);
    if (status < 0)
        return status;
    struct rebase rebase CLEANUP(rebase_free) = {0};
    status = fill_file(reel, recorder, &rebase, error);
    perch_capture_request(recorder->capture, PERCH_REQUEST_STOP);
    if (status == 0 && is_full(reel, recorder))
        notify(recorder->capture->listener, "the recording has reached its size limit");
    return tell_what_is_kept(status < 0 ? status : reel_finish(reel, recorder, error), error);
}

static int record_series(struct reel *reel, const struct recorder *recorder, perch_error *error) {
    size_t rescued = destination_rescue(&reel->file);
    if (rescued)
        notify(recorder->capture->listener,
               "%zu unfinished file%s of an earlier run joined the series, ending in .cut", rescued,
               plural(rescued));
    struct rebase rebase CLEANUP(rebase_free) = {0};
    for (;;) {
        int more = fill_file(reel, recorder, &rebase, error);
        int status = more < 0 ? more : reel_finish(reel, recorder, error);
        if (status == 0)
            status = destination_add_to_series(&reel->file, error);
        if (status < 0) {
            reel->file.temporary[0] = 0; /* it is not whole, so it keeps its hidden name */
            return tell_what_is_kept(status, error);
        }
        if (recorder->options.keep)
            destination_prune(&reel->file, recorder->options.keep);
        if (!more)
            return 0;
        if (!rebase_restart(&rebase, &rebase, &recorder->capture->feed.ledger))
            return fail_memory(error);
        reel_close(reel);
        status = load_reel(reel, recorder, error);
        if (status < 0)
            return status;
    }
}

static int record_live(const struct recorder *recorder, perch_error *error) {
    struct reel reel CLEANUP(reel_close) = NO_REEL;
    int status = load_reel(&reel, recorder, error);
    recorder->capture->drain.snapshot_every_ns = recorder->options.rotate_ns;
    if (status == 0)
        status = capture_start(recorder->capture, error);
    if (status < 0)
        return status;
    return recorder->options.rotate_ns ? record_series(&reel, recorder, error)
                                       : record_one_file(&reel, recorder, error);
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
    capture->feed.ledger.ignores_maps =
        !recorder.options.rotate_ns && !recorder.options.backtrack_ns;
    status = recorder.options.backtrack_ns ? record_backtrack(&recorder, error)
                                           : record_live(&recorder, error);
    perch_capture_request(capture, PERCH_REQUEST_STOP);
    return status;
}
