#include "perfdata/part.h"

void part_start(struct part *part, struct file_section data, bool big_endian,
                struct windows *windows) {
    part->data = data;
    part->stream = stream_over(&part->input, data, big_endian, windows);
}

void part_free(struct part *part) {
    survey_free(part->survey);
    stream_free(&part->stream);
    input_close(&part->input);
    vec_free(&part->steps);
    free(part);
}

bool part_look_ahead(struct part *part) {
    return survey_reach(part->survey, &part->steps, part->taken / STEP_SIZE + 2);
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
