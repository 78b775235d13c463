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
    vec_free(&part->floors);
    free(part);
}

/* Finds each step's oldest time. Damage ends the survey where it will end the reading. */
static bool find_oldest_times(struct part *part, struct stream *stream, struct decoder *decoder) {
    struct input input = part->input;
    struct frame frame;
    for (uint64_t taken = 0; stream_next(stream, &frame, NULL) > 0; taken += frame.size) {
        while (part->floors.count <= taken / STEP_SIZE) {
            if (!vec_push(&part->floors, UINT64_MAX))
                return false;
            input_release(&input, frame.offset);
        }
        uint64_t time, *oldest = vec_last(&part->floors);
        if (record_peek_time(decoder, frame.bytes, frame.size, &time))
            *oldest = MIN(*oldest, time);
    }
    return vec_push(&part->floors, UINT64_MAX);
}

bool part_survey(struct part *part, struct decoder *decoder) {
    struct stream stream = new_stream(part, part->stream.stored.big_endian);
    bool found = find_oldest_times(part, &stream, decoder);
    stream_free(&stream);
    uint64_t *floors = part->floors.items;
    for (size_t i = part->floors.count; i > 1; i--)
        floors[i - 2] = MIN(floors[i - 2], floors[i - 1]);
    return found;
}

uint64_t part_floor(const struct part *part) {
    uint64_t step = part->taken / STEP_SIZE;
    return part->has_ended || step >= part->floors.count ? UINT64_MAX : part->floors.items[step];
}
