#include "perfdata/survey.h"

#include <errno.h>

#include "base/threads.h"

enum { LEAST_LEG_SIZE = 4 * MEBIBYTE };

static const struct step_times NO_TIMES = {.floor = UINT64_MAX, .is_sorted = true};

/* It shares nothing with the reading but the events. */
struct survey {
    bool heeds_rounds, works_ahead;
    struct errand errand;
    bool has_new_leg; /* it is under way, or its steps have not been looked at */

    struct input input;
    struct windows windows;
    struct stream stream;
    struct decoder *decoder;
    uint64_t taken;
    step_list steps; /* their floors may still sink */
    uint64_t newest, newest_of_last_round;
    uint64_t floor_of_rest; /* a record can be late by one round at most */
    bool has_ended, lacks_memory;
};

struct survey *survey_new(const struct survey_options *options) {
    struct survey *survey = calloc(1, sizeof *survey);
    const struct stream *reading = options->reading;
    if (!survey || !(survey->decoder = decoder_new(options->events, reading->stored.big_endian))) {
        free(survey);
        return NULL;
    }
    survey->heeds_rounds = options->heeds_rounds;
    survey->works_ahead = options->works_ahead;

    /* It keeps no bytes, so it can do without a copy. The reading notices a file that changes. */
    const struct input *input = options->input;
    const uint8_t *mapping = reading->zstd ? NULL : input->mapping;
    survey->input = (struct input){mapping ? mapping : input->bytes, input->size, input->file,
                                   .pipe = -1, .mapping = mapping};

    /* What has been taken matters no more, but zstd can only start at its beginning. */
    uint64_t start = reading->zstd ? options->data.offset : stream_offset(reading);
    struct file_section rest = {start, options->data.offset + options->data.size - start};
    survey->taken = reading->zstd ? 0 : options->taken;
    survey->stream =
        stream_over(&survey->input, rest, reading->stored.big_endian, &survey->windows);
    survey->stream.has_google_features = !reading->zstd && reading->has_google_features;
    survey->stream.hollows = survey->decoder;
    return survey;
}

void survey_pause(struct survey *survey) {
    if (survey)
        errand_wait(&survey->errand);
}

void survey_free(struct survey *survey) {
    if (!survey)
        return;
    survey_pause(survey);
    stream_free(&survey->stream);
    decoder_free(survey->decoder);
    vec_free(&survey->steps);
    free(survey);
}

static bool add_frame(struct survey *survey, const struct frame *frame) {
    while (survey->steps.count <= survey->taken / STEP_SIZE) {
        if (!vec_push(&survey->steps, NO_TIMES))
            return false;
        if (survey->input.mapping)
            input_touch(&survey->input, frame->offset, STEP_SIZE);
    }
    survey->taken += frame->size;
    uint64_t time;
    if (!record_peek_time(survey->decoder, frame->bytes, frame->size, &time))
        return true;
    struct step_times *step = vec_last(&survey->steps);
    step->is_sorted &= step->newest <= time;
    step->floor = MIN(step->floor, time);
    step->newest = MAX(step->newest, time);
    survey->newest = MAX(survey->newest, time);
    return true;
}

/* Damage ends the survey where it will end the reading. */
static void *walk_leg(void *argument) {
    struct survey *survey = argument;
    uint64_t least_end = survey->taken + LEAST_LEG_SIZE;
    struct frame frame;
    perch_error failure = {0};
    while (stream_next(&survey->stream, &frame, &failure) > 0) {
        if (!add_frame(survey, &frame)) {
            failure.code = -ENOMEM;
            break;
        }
        if (frame.type != PERCH_RECORD_FINISHED_ROUND || !survey->heeds_rounds)
            continue;
        survey->floor_of_rest = survey->newest_of_last_round;
        survey->newest_of_last_round = survey->newest;
        if (survey->taken >= least_end)
            return NULL;
    }
    survey->has_ended = true;
    survey->lacks_memory = failure.code == -ENOMEM || !vec_push(&survey->steps, NO_TIMES);
    return NULL;
}

static void start_leg(struct survey *survey) {
    survey->has_new_leg = true;
    if (survey->works_ahead)
        errand_start(&survey->errand, walk_leg, survey);
    else
        walk_leg(survey);
}

/* Appends the steps whose floor no later record can lower. The last may yet get more records. */
static bool settle(struct survey *survey, step_list *settled) {
    struct step_times *steps = survey->steps.items;
    size_t count = survey->steps.count;
    for (size_t i = count; i > settled->count + 1; i--)
        steps[i - 2].floor = MIN(steps[i - 2].floor, steps[i - 1].floor);
    for (size_t i = settled->count; i < count; i++) {
        if (!survey->has_ended && (i + 1 == count || steps[i].floor > survey->floor_of_rest))
            break;
        if (!vec_push(settled, steps[i]))
            return false;
    }
    return true;
}

bool survey_reach(struct survey *survey, step_list *steps, uint64_t count) {
    if (!survey->has_new_leg && !survey->has_ended)
        start_leg(survey);
    while (survey->has_new_leg && steps->count < count) {
        survey_pause(survey);
        survey->has_new_leg = false;
        if (survey->lacks_memory || !settle(survey, steps))
            return false;
        if (!survey->has_ended)
            start_leg(survey);
    }
    return true;
}
