#include "perfdata/part.h"

#include <errno.h>

void part_start(struct part *part, struct file_section data, bool big_endian,
                struct windows *windows) {
    part->data = data;
    part->stream = stream_over(&part->input, data, big_endian, windows);
}

void part_free(struct part *part) {
    stream_free(&part->stream);
    input_close(&part->input);
    vec_free(&part->steps);
    free(part);
}

static void add_time(struct step_times *step, uint64_t time) {
    step->is_sorted &= step->newest <= time;
    step->floor = MIN(step->floor, time);
    step->newest = MAX(step->newest, time);
}

/* Damage ends the survey where it will end the reading. */
static bool find_times(struct part *part, struct input *input, struct stream *stream,
                       struct decoder *decoder) {
    const struct step_times no_times = {.floor = UINT64_MAX, .is_sorted = true};
    struct frame frame;
    perch_error failure = {0};
    for (uint64_t taken = part->stream.zstd ? 0 : part->taken;
         stream_next(stream, &frame, &failure) > 0; taken += frame.size) {
        while (part->steps.count <= taken / STEP_SIZE) {
            if (!vec_push(&part->steps, no_times))
                return false;
            if (input->bytes && input->mapping)
                input_touch(input, frame.offset, STEP_SIZE);
        }
        uint64_t time;
        if (record_peek_time(decoder, frame.bytes, frame.size, &time))
            add_time(vec_last(&part->steps), time);
    }
    return failure.code != -ENOMEM && vec_push(&part->steps, no_times);
}

bool part_survey(struct part *part, struct decoder *decoder) {
    /* What has been taken matters no more, but zstd can only start at its beginning. */
    uint64_t start = part->stream.zstd ? part->data.offset : stream_offset(&part->stream);
    struct file_section rest = {start, part->data.offset + part->data.size - start};
    /* It keeps no bytes, so it can do without a copy. The reading notices a file that changes. */
    const uint8_t *mapping = part->stream.zstd ? NULL : part->input.mapping;
    struct input mapped = {mapping, part->input.size, .file = -1, .pipe = -1, .mapping = mapping};
    struct input *input = mapping ? &mapped : &part->input;
    struct stream stream =
        stream_over(input, rest, part->stream.stored.big_endian, part->stream.windows);
    stream.has_google_features = !part->stream.zstd && part->stream.has_google_features;
    stream.hollows = decoder;
    bool found = find_times(part, input, &stream, decoder);
    stream_free(&stream);
    struct step_times *steps = part->steps.items;
    for (size_t i = part->steps.count; i > 1; i--)
        steps[i - 2].floor = MIN(steps[i - 2].floor, steps[i - 1].floor);
    return found;
}

uint64_t part_floor(const struct part *part) {
    uint64_t at = part->taken / STEP_SIZE;
    return part->has_ended || at >= part->steps.count ? UINT64_MAX : part->steps.items[at].floor;
}

bool part_step_precedes(const struct part *part, uint64_t time) {
    uint64_t at = part->taken / STEP_SIZE;
    if (at + 1 >= part->steps.count)
        return false;
    const struct step_times *step = &part->steps.items[at];
    return step->is_sorted && step->newest <= step[1].floor && step->newest < time;
}
