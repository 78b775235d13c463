/* The flight recorder: stacks are unwound as they come and kept in a window, which is written out
 * on request. */
#include <malloc.h>

#include "base/error.h"
#include "capture/output_file.h"
#include "capture/window.h"
#include "records/owned.h"

enum { DEFAULT_WINDOW_SIZE = 256 << 20, MARKS_PER_WINDOW = 64 };

/* A new pipeline knows no earlier stacks to join cut ones to, so it is not made too often. */
#define LEAST_PIPELINE_LIFE NS_PER_SECOND

struct backtrack {
    const struct recorder *recorder;
    struct window window;
    /* The window's processes may be gone, so their binaries are held from when they ran. The live
     * pipeline lasts at least a window, so its binaries and those of the last one cover it. */
    struct output_file *live;
    struct binary_set *earlier;
    uint64_t live_since;
};

static void backtrack_free(struct backtrack *backtrack) {
    window_free(&backtrack->window);
    output_file_free(backtrack->live);
    binary_set_free(backtrack->earlier);
}

static int remember(struct backtrack *backtrack, const perch_record *record,
                    const perch_sample *sample, perch_error *error) {
    if (!sample || !record->sample->stack_size || backtrack->recorder->options.no_unwind)
        return window_add(&backtrack->window, record, error);
    perch_record unwound = *record;
    perch_record_sample body = *record->sample;
    int status = samples_chain(backtrack->live->samples, &body, error);
    if (status < 0)
        return status;
    body.user_registers = (perch_registers){0};
    body.stack_size = body.stack_room = 0;
    unwound.sample = &body;
    unwound.misc = misc_with_stack_state(record->misc, sample->state);
    return window_add(&backtrack->window, &unwound, error);
}

static int write_snapshot(struct backtrack *backtrack, perch_error *error) {
    const struct recorder *recorder = backtrack->recorder;
    const perch_capture_output *options = &recorder->options;
    struct window *window = &backtrack->window;
    bool is_first = recorder->capture->summary.files == 0;
    AUTO_OUTPUT struct output_file *output = NULL;
    int status = window_rewind(window, error);
    if (status == 0)
        status = output_file_new(recorder, (struct source){window, window_next, .fd = -1},
                                 &window->machine, &output, error);
    if (status == 0)
        status = output_file_create(output, error);
    const perch_record *record;
    const perch_sample *sample;
    while (status >= 0 && (status = output_file_step(output, &record, &sample, error)) > 0)
        status = sink_write(output->sink, record, sample, error);
    if (status == 0)
        status = output_file_finish(output, error);
    if (status == 0)
        status = destination_replace(&output->file, !is_first, error);
    if (status == 0 && options->keep)
        series_prune(options->path, options->keep - 1);
    return status;
}

static int renew_pipeline(struct backtrack *backtrack, perch_error *error) {
    int status =
        output_file_renew(backtrack->recorder, &backtrack->live, &backtrack->earlier, error);
    if (status == 0)
        samples_keep_no_stacks(backtrack->live->samples);
    return status;
}

static int end_round(struct backtrack *backtrack, perch_error *error) {
    struct live_source *live = &backtrack->recorder->capture->live;
    int status = window_advance(&backtrack->window, live->time, error);
    coverage_forget_before(&live->coverage, backtrack->window.start);
    if (status == 0 && live->flags & (BATCH_SNAPSHOT | BATCH_END)) {
        status = write_snapshot(backtrack, error);
        malloc_trim(0);
    }
    if (!backtrack->live_since)
        backtrack->live_since = live->time;
    if (status < 0 ||
        live->time - backtrack->live_since < MAX(backtrack->window.span, LEAST_PIPELINE_LIFE))
        return status;
    backtrack->live_since = live->time;
    return renew_pipeline(backtrack, error);
}

/* Whatever would keep a snapshot from being written should show before the workload runs. */
static int check_beforehand(const struct recorder *recorder, perch_error *error) {
    if (recorder->capture->setup.rings.all.items[0].aux_size)
        return fail(error, PERCH_UNSUPPORTED, "a hardware trace cannot be backtracked");
    struct destination file CLEANUP(destination_close);
    int status = destination_open(&file, recorder->options.path,
                                  &recorder->capture->was_told_to_stop, error);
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
    };
    recorder->capture->live.coverage.spacing_ns = options->backtrack_ns / MARKS_PER_WINDOW + 1;
    int status = check_beforehand(recorder, error);
    if (status == 0)
        status = window_init(&backtrack.window, error);
    if (status == 0)
        status = renew_pipeline(&backtrack, error);
    if (status == 0)
        status = capture_start(recorder->capture, error);
    const perch_record *record;
    const perch_sample *sample;
    while (status >= 0 &&
           (status = output_file_step(backtrack.live, &record, &sample, error)) > 0) {
        if (record->type == PERCH_RECORD_FINISHED_ROUND)
            status = end_round(&backtrack, error);
        else if (!output_file_is_in_preamble(backtrack.live)) /* the window has seen all that */
            status = remember(&backtrack, record, sample, error);
    }
    return status;
}
