/* The flight recorder: stacks are unwound as they come and kept in a window, which is written out
 * on request. */
#include "base/error.h"
#include "capture/output_file.h"
#include "capture/window.h"
#include "records/owned.h"

enum { DEFAULT_WINDOW_SIZE = 256 << 20 };

#define LEAST_REEL_LIFE (60 * NS_PER_SECOND)

struct backtrack {
    const struct recorder *recorder;
    struct window window;
    /* A output holds the binaries of its time. Each lasts at least a window, so two cover it. */
    struct output_file live, earlier;
    uint64_t live_since;
};

static void backtrack_free(struct backtrack *backtrack) {
    window_free(&backtrack->window);
    output_file_close(&backtrack->live);
    output_file_close(&backtrack->earlier);
}

static int remember(struct backtrack *backtrack, const perch_record *record,
                    const perch_sample *sample, perch_error *error) {
    if (!sample || !record->sample->stack_size || backtrack->recorder->options.no_unwind)
        return window_add(&backtrack->window, record, error);
    perch_record unwound = *record;
    perch_record_sample body = *record->sample;
    int count = samples_chain(backtrack->live.samples, &body.chain, error);
    if (count < 0)
        return count;
    body.chain_count = (size_t)count;
    body.user_registers = (perch_registers){0};
    body.stack_size = body.stack_room = 0;
    unwound.sample = &body;
    unwound.misc = misc_with_stack_state(record->misc, sample->state);
    return window_add(&backtrack->window, &unwound, error);
}

/* The window's processes may be gone, so the names come from the reels that saw them run. */
static int load_snapshot(struct backtrack *backtrack, struct output_file *output,
                         perch_error *error) {
    const struct recorder *recorder = backtrack->recorder;
    struct source source = {&backtrack->window, window_next, .live = true};
    int status = window_rewind(&backtrack->window, recorder->capture->live.time, error);
    if (status == 0)
        status = output_file_make_header(output, recorder, error);
    if (status == 0 && backtrack->earlier.samples)
        status = samples_store_names(backtrack->earlier.samples, output->header, true, error);
    if (status == 0)
        status = samples_store_names(backtrack->live.samples, output->header, true, error);
    if (status == 0)
        status = output_file_open_samples(output, recorder, source, error);
    return status < 0 ? status : output_file_open_file(output, recorder, error);
}

static int write_snapshot(struct backtrack *backtrack, perch_error *error) {
    const struct recorder *recorder = backtrack->recorder;
    bool is_first = recorder->capture->summary.files == 0;
    struct output_file output CLEANUP(output_file_close) = NO_OUTPUT;
    const perch_record *record;
    const perch_sample *sample;
    int status = load_snapshot(backtrack, &output, error);
    while (status >= 0 && (status = samples_step(output.samples, &record, &sample, error)) > 0)
        status = sink_write(output.sink, record, sample, error);
    if (status == 0)
        status = output_file_finish(&output, recorder, error);
    if (status == 0)
        status = destination_replace(&output.file, !is_first, error);
    if (status == 0 && recorder->options.keep)
        destination_prune(&output.file, recorder->options.keep - 1);
    return status;
}

static int end_round(struct backtrack *backtrack, perch_error *error) {
    const struct live_source *live = &backtrack->recorder->capture->live;
    if (live->flags & (BATCH_SNAPSHOT | BATCH_END))
        return write_snapshot(backtrack, error);
    if (!backtrack->live_since)
        backtrack->live_since = live->time;
    if (live->time - backtrack->live_since < MAX(backtrack->window.span, LEAST_REEL_LIFE))
        return 0;
    output_file_close(&backtrack->earlier);
    backtrack->earlier = backtrack->live;
    backtrack->live = NO_OUTPUT;
    backtrack->live_since = live->time;
    return output_file_open_live(&backtrack->live, backtrack->recorder, error);
}

/* Whatever would keep a snapshot from being written should show before the workload runs. */
static int check_beforehand(const struct recorder *recorder, perch_error *error) {
    if (recorder->capture->setup.rings.all.items[0].aux_size)
        return fail(error, PERCH_UNSUPPORTED, "a hardware trace cannot be backtracked");
    struct destination file CLEANUP(destination_close);
    int status = destination_open(&file, recorder->options.path, error);
    if (status == 0 && file.is_pipe)
        return fail(error, PERCH_INVALID, "a backtrack is written to files; give -o a file's name");
    return status;
}

int record_backtrack(const struct recorder *recorder, perch_error *error) {
    const perch_capture_output *options = &recorder->options;
    struct backtrack backtrack CLEANUP(backtrack_free) = {
        recorder,
        {options->backtrack_ns, options->max_size ? options->max_size : DEFAULT_WINDOW_SIZE,
         &recorder->capture->header->events},
        NO_OUTPUT,
        NO_OUTPUT,
    };
    int status = check_beforehand(recorder, error);
    if (status == 0)
        status = output_file_open_live(&backtrack.live, recorder, error);
    if (status == 0)
        status = capture_start(recorder->capture, error);
    const perch_record *record;
    const perch_sample *sample;
    while (status >= 0 &&
           (status = output_file_step(&backtrack.live, recorder, &record, &sample, error)) > 0)
        status = record->type == PERCH_RECORD_FINISHED_ROUND
                     ? end_round(&backtrack, error)
                     : remember(&backtrack, record, sample, error);
    return status;
}
