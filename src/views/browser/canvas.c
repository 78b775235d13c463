#include "views/browser/canvas.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/escape.h"
#include "base/text.h"

enum { MAX_FORMATTED_SIZE = 1024 };

void canvas_clear(struct canvas *canvas, unsigned rows, unsigned columns) {
    canvas->rows = rows;
    canvas->columns = columns;
    canvas->first = canvas->last = NULL;
    arena_reset(&canvas->arena);
}

void canvas_free(struct canvas *canvas) {
    arena_free(&canvas->arena);
    out_free(&canvas->text);
}

static const char *after_characters(const char *text, unsigned count) {
    for (; *text && count; count--)
        text += MAX(1, utf8_length(text, strnlen(text, 4)));
    return text;
}

static const char *fit(struct canvas *canvas, const char *text, unsigned skip, unsigned width) {
    canvas->text.size = 0;
    out_plain(&canvas->text, text);
    if (!(text = out_string(&canvas->text)))
        return NULL;
    text = after_characters(text, skip);
    if (!*after_characters(text, width))
        return arena_text(&canvas->arena, text, strlen(text));
    /* In a narrow place, a letter more says more than an ellipsis. */
    bool has_ellipsis = width > 4;
    int length = (int)(after_characters(text, width - has_ellipsis) - text);
    return arena_format(&canvas->arena, "%.*s%s", length, text, has_ellipsis ? "…" : "");
}

void pen_write(struct pen *pen, perch_text_style style, unsigned width, const char *text) {
    struct canvas *canvas = pen->canvas;
    width = MIN(width, pen_room(pen));
    if (!width || pen->row >= canvas->rows)
        return;
    perch_span span = {pen->row, pen->column, width,           fit(canvas, text, pen->skip, width),
                       style,    pen->shade,  pen->is_selected};
    pen->column += width;
    pen->skip = 0;
    perch_span *copy = span.text ? arena_copy(&canvas->arena, &span, sizeof span) : NULL;
    if (!copy) {
        canvas->out_of_memory = true;
        return;
    }
    if (canvas->last)
        canvas->last->next = copy;
    else
        canvas->first = copy;
    canvas->last = copy;
}

void pen_format(struct pen *pen, perch_text_style style, const char *format, ...) {
    char text[MAX_FORMATTED_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pen_write(pen, style, (unsigned)plain_width(text), text);
}

/* Writes what was put together in `text`. */
static void write_built(struct pen *pen, perch_text_style style, unsigned width, struct out *text) {
    const char *built = out_string(text);
    pen->canvas->out_of_memory |= !built;
    pen_write(pen, style, width, built ? built : "");
}

void pen_percent(struct pen *pen, perch_text_style style, unsigned width, double percent) {
    AUTO_OUT struct out text = out_to_memory();
    out_fixed(&text, percent, width ? width - 1 : 0, 2);
    out_char(&text, '%');
    write_built(pen, style, (unsigned)text.size, &text);
}

void pen_bar(struct pen *pen, perch_text_style style, unsigned width, double percent) {
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    size_t steps = width * COUNT_OF(eighths);
    unsigned length = (unsigned)(percent * (double)steps / 100);
    AUTO_OUT struct out text = out_to_memory();
    for (unsigned i = 0; i < length / COUNT_OF(eighths); i++)
        out_text(&text, "█");
    out_text(&text, eighths[length % COUNT_OF(eighths)]);
    write_built(pen, style, width, &text);
}
