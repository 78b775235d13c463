/* A function's source, with the cost of each line. */
#include "base/escape.h"
#include "views/annotate/listing.h"

enum { CONTEXT_LINES = 4 };

static void write_line(struct listing *listing, const struct function_lines *lines,
                       const struct line_cost *line, struct span text) {
    uint64_t whole = lines->profile->events.items[0].weight;
    listing_write_share(listing, line->total, whole);
    listing_write_share(listing, line->self, whole);
    out_decimal_padded(&listing->text, line->number, 7, ' ');
    out_text(&listing->text, text.length ? "  " : "");
    listing_write_source(listing, text);
    listing_end_row(listing, (struct listing_row){ROW_LINE, percent_of(line->total, lines->total),
                                                  line->file, line->number});
}

/* Writes the lines from `next` up to `end`, all of one file, with those around them. */
static void write_file(struct listing *listing, const struct function_lines *lines,
                       const struct line_cost *next, const struct line_cost *end) {
    const char *path = next->file;
    const struct source_file *file = listing_source(listing, path);
    listing_note_unreadable(listing, file);
    uint32_t last_costly = 0, last_shown = 0;
    for (uint32_t number = 1; number <= file->lines.count; number++) {
        const struct line_cost *cost = next < end && next->number == number ? next++ : NULL;
        last_costly = cost ? number : last_costly;
        if (!(last_costly && number <= last_costly + CONTEXT_LINES) &&
            !(next < end && next->number <= number + CONTEXT_LINES))
            continue;
        if (last_shown && last_shown + 1 < number) {
            out_text(&listing->text, "                      ...");
            listing_end_remark(listing);
        }
        struct line_cost costless = {path, number};
        write_line(listing, lines, cost ? cost : &costless, source_line(file, number));
        last_shown = number;
    }
    for (; next < end; next++)
        write_line(listing, lines, next, (struct span){"", 0});
}

bool listing_of_lines(struct listing *listing, const struct function_lines *lines) {
    listing_write_title(listing, lines->profile, lines->function, lines->total, lines->self);
    const struct line_cost *last = vec_last(&lines->lines);
    for (const struct line_cost *first = lines->lines.items, *end = first; first <= last;
         first = end) {
        while (end <= last && end->file == first->file)
            end++;
        out_char(&listing->text, '#');
        listing_end_remark(listing);
        out_text(&listing->text, "#   Total     Self   Line  ");
        out_plain(&listing->text, first->file ? first->file : "[no line is known]");
        listing_end_row(listing, (struct listing_row){ROW_HEADING});
        write_file(listing, lines, first, end);
    }
    return listing->text.status == 0;
}
