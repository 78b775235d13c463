#include "perfdata/part.h"

static struct stream new_stream(const struct part *part, bool big_endian) {
    struct cursor file = cursor_over(part->input.bytes, part->input.size, big_endian);
    return stream_over(cursor_range(&file, part->data.offset, part->data.size), part->data.offset,
                       part->input.pipe);
}

void part_start(struct part *part, struct section data, bool big_endian) {
    part->data = data;
    part->stream = new_stream(part, big_endian);
}

void part_free(struct part *part) {
    stream_free(&part->stream);
    input_close(&part->input);
    vec_free(&part->steps);
    free(part);
}

void part_release_pages(const struct part *part) {
    /* Most records are delivered within the first distance, and nearly all within the second. */
    enum { KEPT = 8 * MEBIBYTE, REACH = 512 * MEBIBYTE };
    uint64_t here = stream_offset(&part->stream);
    input_release(&part->input, here - MIN(here, REACH), here - MIN(here, KEPT));
}

/* A system call for a sample's first bytes is cheaper than mapping the pages of its stack copy. */
enum { LARGE_SAMPLE = 4096, HEAD_SIZE = 64 };

/* Steps over the next record if it is a large sample, and gives a frame for just its head. */
static bool skim_sample(const struct input *input, struct stream *stream, uint8_t head[HEAD_SIZE],
                        struct frame *frame) {
    struct cursor *stored = &stream->stored;
    if (stream->is_unpacking || !input_peek(input, stream_offset(stream), head, HEAD_SIZE))
        return false;
    uint64_t size = frame_measure(frame, head, HEAD_SIZE, stored->big_endian);
    if (frame->type != PERF_RECORD_SAMPLE || size < LARGE_SAMPLE || size > cursor_left(stored))
        return false;
    frame->offset = stream_offset(stream);
    cursor_skip(stored, size);
    return true;
}

static void add_time(struct step_times *step, uint64_t time) {
    step->is_sorted &= step->newest <= time;
    step->floor = MIN(step->floor, time);
    step->newest = MAX(step->newest, time);
}

/* Damage ends the survey where it will end the reading. */
static bool find_times(struct part *part, struct stream *stream, struct decoder *decoder) {
    const struct step_times no_times = {.floor = UINT64_MAX, .is_sorted = true};
    const struct input *input = &part->input;
    uint64_t released = 0;
    struct frame frame = {0};
    uint8_t head[HEAD_SIZE];
    for (uint64_t taken = 0;; taken += frame.size) {
        bool is_skimmed = frame.size >= LARGE_SAMPLE && skim_sample(input, stream, head, &frame);
        if (!is_skimmed && stream_next(stream, &frame, NULL) <= 0)
            break;
        while (part->steps.count <= taken / STEP_SIZE) {
            if (!vec_push(&part->steps, no_times))
                return false;
            input_release(input, released, frame.offset);
            released = frame.offset;
        }
        uint64_t time;
        if (record_peek_time(decoder, frame.bytes, is_skimmed ? HEAD_SIZE : frame.size, &time))
            add_time(vec_last(&part->steps), time);
    }
    return vec_push(&part->steps, no_times);
}

bool part_survey(struct part *part, struct decoder *decoder) {
    struct stream stream = new_stream(part, part->stream.stored.big_endian);
    bool found = find_times(part, &stream, decoder);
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
