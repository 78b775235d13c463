/* Text as people save it: perhaps gzipped, perhaps in UTF-16, and with any kind of line end. */
#pragma once

#include <perch/samples.h>

#include "base/cursor.h"
#include "base/out.h"

enum content { CONTENT_OTHER, CONTENT_RECORDING, CONTENT_TEXT };

/* Looks at the first bytes of a file or pipe without taking them. */
enum content content_of(int fd);

/* Reads all of it as UTF-8, in which every line ends in LF or CRLF. */
int text_file_read(const char *path, int fd, struct out *text, perch_error *error);

/* Takes blanks, visible or not, off the end that `strip` works on. Returns whether it had any. */
bool text_strip_blanks(struct span *span, bool (*strip)(struct span *, const char *));

/* Gives the next line without the blanks at its end, or returns false after the last. */
bool text_next_line(struct cursor *text, struct span *line);

static inline bool text_is_comment(struct span line) {
    return span_strip_start(&line, "#");
}

/* The lines that were understood, and the others. Its user counts `line` and `good`. */
struct line_tally {
    size_t line, good, bad, first_bad;
};

static inline void tally_bad_line(struct line_tally *tally) {
    tally->first_bad = tally->bad++ ? tally->first_bad : tally->line;
}

/* Refuses a text that is mostly bad, and mentions any other bad lines. `fault` is said of one. */
int tally_judge(const struct line_tally *tally, const perch_input *input, const char *fault,
                perch_error *error);
