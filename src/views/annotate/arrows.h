/* Lines in the margin, from each jump to its target. */
#pragma once

#include "profile/code/body.h"

enum { MAX_LANES = 6 };

struct arrows {
    struct arrow_row *rows; /* by instruction */
    unsigned lane_count;
};

/* Where the lanes do not suffice, jumps near samples go first, and short ones before long ones.
 * Returns false when memory runs out. */
bool arrows_lay_out(struct arrows *arrows, const struct body *body);
void arrows_free(struct arrows *arrows);

/* The margin of an instruction, and that of any text which stands above it. */
void arrows_write(const struct arrows *arrows, size_t instruction, struct out *out);
void arrows_write_above(const struct arrows *arrows, size_t instruction, struct out *out);
