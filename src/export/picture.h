/* The pictures of a profile, which `export` and `diff` both draw, and the words that they share. */
#pragma once

#include "base/json.h"
#include "profile/compare.h"

struct picture {
    const struct profile *profile;
    const char *title;                   /* NULL for one made from the profile */
    const struct comparison *comparison; /* whose profile it is, or NULL */
    const perch_listener *listener;
};

int picture_write_svg(const struct picture *picture, struct out *out, perch_error *error);
int picture_write_html(const struct picture *picture, struct out *out, perch_error *error);

typedef int picture_writer(const struct picture *picture, struct out *out, perch_error *error);

/* Draws with one of those two what was loaded from `input` with PROFILE_BOTH_SIDES. Folded text
 * with two counts is drawn as a comparison. */
int picture_draw(const perch_input *input, const struct profile *profile, const char *title,
                 picture_writer *write, struct out *out, perch_error *error);

/* Each kind of code has its own colour. */
enum code_kind {
    CODE_USER,
    CODE_INLINE,
    CODE_KERNEL,
    CODE_JIT,
    CODE_UNNAMED,
    CODE_MARK,
    CODE_THREAD
};
enum code_kind code_kind_of(const struct frame_key *frame);

/* Both are right-aligned to `width`. A cost is as "1.25 s" or "1250", a growth as "+20.0%", "new"
 * or "gone". */
void write_cost(struct out *out, uint64_t cost, const char *unit, size_t width);
void write_growth(struct out *out, double growth, size_t width);

/* As "+1.50", right-aligned to `width`. */
void write_with_sign(struct out *out, double value, size_t width, unsigned decimals);

/* An event and its totals, as an item of an array. */
void write_event_json(struct json *json, const struct profile_event *event);
