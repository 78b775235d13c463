/* An annotated function as text, with what each row stands for. */
#pragma once

#include "profile/code/disassembly.h"
#include "profile/code/sources.h"
#include "views/annotate/lines.h"

struct listing_row {
    enum { ROW_REMARK, ROW_HEADING, ROW_LINE, ROW_CONTEXT, ROW_INSTRUCTION } kind;
    double heat; /* its part of the function's total, in percent */
    const char *file;
    uint32_t line;
    const struct body_instruction *instruction, *target; /* each may be NULL */
    size_t start, end;                                   /* in the text, without the line break */
};

struct listing {
    struct sources *sources;
    const perch_listener *listener; /* hears of source files that cannot be read; may be NULL */
    bool hides_arrows;

    /* The rest starts zeroed. */
    struct out text; /* safe for a terminal */
    VEC(struct listing_row) rows;
    bool has_source; /* some file could be read */
};

/* Rows refer to what they were made from. Both return false when memory runs out. */
bool listing_of_lines(struct listing *listing, const struct function_lines *lines);
bool listing_of_code(struct listing *listing, const struct disassembly *disassembly);
void listing_free(struct listing *listing);

/* What follows serves those two. A failure sticks to the text. */

/* Makes a row of what has been written since the last. */
void listing_end_row(struct listing *listing, struct listing_row row);
void listing_end_remark(struct listing *listing);

/* "NAME: 1.00% in all, 0.50% in its own code" */
void listing_write_costs(struct listing *listing, const struct profile *profile, const char *name,
                         uint64_t total, uint64_t self);
void listing_write_title(struct listing *listing, const struct profile *profile,
                         const char *function, uint64_t total, uint64_t self);

/* A column of percentages. A share of 0 is blank. */
void listing_write_percent(struct listing *listing, double percent);
void listing_write_share(struct listing *listing, uint64_t part, uint64_t whole);
void listing_write_source(struct listing *listing, struct span text);

/* A file that cannot be had is an empty one. */
const struct source_file *listing_source(struct listing *listing, const char *path);
void listing_note_unreadable(const struct listing *listing, const struct source_file *file);
