/* One screenful of spans, written row by row from the left. */
#pragma once

#include <limits.h>
#include <perch/browser.h>

#include "base/arena.h"
#include "base/out.h"

/* A zeroed one is empty. A failure sticks, so whoever draws checks once, at the end. */
struct canvas {
    unsigned rows, columns;
    perch_span *first, *last;
    struct arena arena;
    struct out text;
    bool out_of_memory;
};

void canvas_clear(struct canvas *canvas, unsigned rows, unsigned columns);
void canvas_free(struct canvas *canvas);

struct pen {
    struct canvas *canvas;
    unsigned row, column;
    bool is_selected;
    unsigned shade;
    unsigned skip; /* characters to leave out at the start of the next text */
};

#define REST_OF_ROW UINT_MAX

/* Each of these moves the pen on. Any text is escaped, and ends in an ellipsis if it is cut. */
void pen_write(struct pen *pen, perch_text_style style, unsigned width, const char *text);

/* As wide as the text is. */
void pen_format(struct pen *pen, perch_text_style style, const char *format, ...) PRINTF_LIKE(3);

/* Right-aligned, with two decimals and a percent sign. */
void pen_percent(struct pen *pen, perch_text_style style, unsigned width, double percent);
void pen_bar(struct pen *pen, perch_text_style style, unsigned width, double percent);

static inline unsigned pen_room(const struct pen *pen) {
    return pen->canvas->columns - MIN(pen->column, pen->canvas->columns);
}
