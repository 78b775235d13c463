#include "export/picture.h"

#include <math.h>

#include "base/escape.h"
#include "base/text.h"

enum code_kind code_kind_of(const struct frame_key *frame) {
    if (frame->flags & FRAME_MARK)
        return CODE_MARK;
    if (frame->flags & FRAME_KERNEL)
        return CODE_KERNEL;
    if (frame->flags & (FRAME_JIT | FRAME_MANAGED))
        return CODE_JIT;
    if (frame->flags & FRAME_INLINE)
        return CODE_INLINE;
    return frame->flags & FRAME_UNNAMED ? CODE_UNNAMED : CODE_USER;
}

void write_cost(struct out *out, uint64_t cost, const char *unit, size_t width) {
    if (!text_equal(unit, "nanoseconds") || !cost) {
        out_decimal_padded(out, cost, width, ' ');
        return;
    }
    bool in_seconds = cost >= NS_PER_SECOND;
    const char *suffix = in_seconds ? " s" : " ms";
    double value = (double)cost / (in_seconds ? 1e9 : 1e6);
    out_fixed(out, value, width - MIN(width, strlen(suffix)), 2);
    out_text(out, suffix);
}

void write_with_sign(struct out *out, double value, size_t width, unsigned decimals) {
    double scale = pow(10, decimals), size = round(fabs(value) * scale) / scale;
    size_t whole_digits = size < 10 ? 1 : (size_t)log10(size) + 1;
    size_t length = strlen("+.") + whole_digits + decimals;
    out_repeat(out, ' ', width - MIN(width, length));
    out_char(out, value < 0 && size > 0 ? '-' : '+');
    out_fixed(out, size, 0, decimals);
}

void write_growth(struct out *out, double growth, size_t width) {
    if (isinf(growth) || growth == -1) {
        out_plain_right(out, growth > 0 ? "new" : "gone", width);
        return;
    }
    write_with_sign(out, 100 * growth, width - MIN(width, strlen("%")), 1);
    out_char(out, '%');
}

void write_event_json(struct json *json, const struct profile_event *event) {
    json_begin_object(json, NULL);
    json_string(json, "name", event->name);
    json_string(json, "unit", event->unit);
    json_unsigned(json, "samples", event->samples);
    json_unsigned(json, "weight", event->weight);
    json_end_object(json);
}

int picture_draw(const perch_input *input, const struct profile *profile, const char *title,
                 picture_writer *write, struct out *out, perch_error *error) {
    if (!profile_is_comparison(profile))
        return write(&(struct picture){profile, title, NULL, input->listener}, out, error);
    CLEANUP(comparison_free) struct comparison comparison = {0};
    struct picture picture = {&comparison.profile, title, &comparison, input->listener};
    int status = comparison_of_counts(input, profile, false, false, &comparison, error);
    return status < 0 ? status : write(&picture, out, error);
}
