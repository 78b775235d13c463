/* The heaviest real functions of a profile, with their hottest lines and inlined code. */
#include "base/escape.h"
#include "base/text.h"
#include "profile/simplify.h"
#include "profile/transform.h"
#include "views/summary/parts.h"

enum { MOST_FUNCTIONS = 24, MOST_INLINED = 2, LINE_WIDTH = 28, BINARY_WIDTH = 18 };

static const double LEAST_PERCENT = 0.5, LEAST_INLINED_PERCENT = 3;

unsigned without_lines(void *unused, struct profile_frame *frame) {
    (void)unused;
    frame->key.file = NULL;
    frame->key.line = 0;
    return 0;
}

/* Of the inlined frames, the one to edit is the user's innermost. Without any, the outermost is the
 * call that the source shows. */
static bool keep_leaf(void *unused, struct profile *profile, frame_list *stack) {
    (void)unused;
    size_t real = stack->count - 1, own = 0;
    for (; real && profile_flags_of(profile, stack->items[real]) & FRAME_INLINE; real--)
        if (!own && profile_flags_of(profile, stack->items[real]) & FRAME_OWN)
            own = real;
    size_t inlined = own ? own : real + 1;
    stack->items[0] = stack->items[real];
    if (inlined < stack->count)
        stack->items[1] = stack->items[inlined];
    stack->count = inlined < stack->count ? 2 : 1;
    return true;
}

static bool same_text(const char *a, const char *b) {
    return a && b ? text_equal(a, b) : a == b;
}

static bool is_same_function(const struct frame_key *a, const struct frame_key *b) {
    return text_equal(a->label, b->label) && same_text(a->binary, b->binary) &&
           !((a->flags ^ b->flags) & FRAME_INLINE);
}

static unsigned match_function(void *function, struct profile_frame *frame) {
    return is_same_function(function, &frame->key) ? MATCHES_FOCUS : 0;
}

/* Gives the row its function's hottest line. Its strings become those of the list. */
static bool add_row(struct hot_list *list, const struct ranking *lines, struct hot_row row) {
    vec_each (entry, &lines->order) {
        const struct frame_key *frame = &lines->profile->frames.items[(*entry)->frame].key;
        if (!row.frame.file && frame->line && is_same_function(frame, &row.frame)) {
            row.frame.file = frame->file;
            row.frame.line = frame->line;
        }
    }
    const char **texts[] = {&row.frame.label, &row.frame.file, &row.frame.binary,
                            &row.frame.binary_name};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (*texts[i] && !(*texts[i] = pool_text(&list->leaves.strings, *texts[i])))
            return false;
    return vec_push(&list->rows, row);
}

static bool add_function(struct hot_list *list, struct hot_row row, const struct page *page) {
    AUTO_PROFILE struct profile lines = {0};
    AUTO_PROFILE struct profile pieces = {0};
    CLEANUP(ranking_free) struct ranking by_line = {&lines, .has_totals = true};
    CLEANUP(ranking_free) struct ranking by_piece = {&pieces};
    struct transform focus = {&row.frame, match_function, .needs_focus = true};
    if (!profile_merge(&lines, &list->leaves, &focus) || !ranking_build(&by_line, true) ||
        !profile_merge(&pieces, &lines, &(struct transform){.edit_frame = without_lines}) ||
        !ranking_build(&by_piece, false) || !add_row(list, &by_line, row))
        return false;
    size_t limit = list->rows.count + MOST_INLINED;
    vec_each (entry, &by_piece.order) {
        struct hot_row piece = {pieces.frames.items[(*entry)->frame].key, (*entry)->self};
        if (piece.frame.flags & FRAME_INLINE && list->rows.count < limit &&
            page_reaches(page, piece.self, LEAST_INLINED_PERCENT) &&
            !add_row(list, &by_line, piece))
            return false;
    }
    return true;
}

bool hot_list_build(struct hot_list *list, const struct profile *profile, const struct page *page) {
    CLEANUP(ranking_free) struct ranking ranking = {&list->functions, .has_totals = true};
    if (!profile_merge(&list->leaves, profile, &(struct transform){.edit_stack = keep_leaf}) ||
        !profile_merge(&list->functions, profile,
                       &(struct transform){.edit_frame = without_lines}) ||
        !profile_hide_inlines(&list->functions) || !ranking_build(&ranking, false))
        return false;
    for (size_t i = 0; i < MIN(ranking.order.count, MOST_FUNCTIONS); i++) {
        const struct entry *entry = ranking.order.items[i];
        struct hot_row row = {list->functions.frames.items[entry->frame].key, entry->self,
                              entry->total};
        if (i && !page_reaches(page, row.self, LEAST_PERCENT))
            break;
        if (!add_function(list, row, page))
            return false;
    }
    return true;
}

void hot_list_free(struct hot_list *list) {
    profile_free(&list->functions);
    profile_free(&list->leaves);
    vec_free(&list->rows);
}

const char *line_of(struct page *page, const struct frame_key *frame) {
    if (!frame->file)
        return "";
    return page_fit(page, page_format(page, "%s:%u", path_name(frame->file), frame->line),
                    MIN(LINE_WIDTH, page->width / 4));
}

enum { NAME, BINARY, LINE, CELL_COUNT };

/* A column of the width 0 is left out, and nothing trails the last cell. */
static void write_cells(struct page *page, const char *const cells[CELL_COUNT],
                        const size_t widths[CELL_COUNT]) {
    size_t padding = 0;
    for (size_t i = 0; i < CELL_COUNT; i++) {
        if (widths[i] && *cells[i]) {
            out_repeat(&page->out, ' ', padding + 2);
            out_text(&page->out, cells[i]);
            padding = widths[i] - MIN(widths[i], plain_width(cells[i]));
        } else if (widths[i]) {
            padding += widths[i] + 2;
        }
    }
    out_char(&page->out, '\n');
}

static const char *fit_binary(struct page *page, const char *name) {
    size_t width = MIN(BINARY_WIDTH, page->width / 6);
    const char *version = strstr(name, ".so.");
    if (version && strlen(name) > width)
        name = page_format(page, "%.*s.so", (int)(version - name), name);
    return page_fit(page, text_starts_with(name, "[kernel.") ? "[kernel]" : name, width);
}

static void make_cells(struct page *page, const struct frame_key *frame, size_t name_width,
                       const char *cells[CELL_COUNT]) {
    bool is_inlined = frame->flags & FRAME_INLINE;
    const char *name =
        page_fit(page, frame->label, name_width - (is_inlined ? strlen("   (inlined)") : 0));
    cells[NAME] = is_inlined ? page_format(page, "  %s (inlined)", name) : name;
    cells[BINARY] = frame->binary_name && !is_inlined ? fit_binary(page, frame->binary_name) : "";
    cells[LINE] = line_of(page, frame);
}

void write_hot_list(struct page *page, const struct hot_list *list, const char *self_heading,
                    bool with_totals, size_t most) {
    static const char *const headings[CELL_COUNT] = {"Function", "Binary", "Hottest line"};
    const struct hot_row *rows = list->rows.items, *end = rows + MIN(most, list->rows.count);
    const char *cells[CELL_COUNT];
    size_t widths[CELL_COUNT] = {0}, room = page->width - (1 + with_totals) * SHARE_WIDTH - 2;
    for (size_t i = CELL_COUNT; i--;) {
        for (const struct hot_row *row = rows; row < end; row++) {
            make_cells(page, &row->frame, room, cells);
            if (*cells[i] || i == NAME)
                widths[i] = MAX(MAX(widths[i], strlen(headings[i])), plain_width(cells[i]));
        }
        room -= widths[i] && i != NAME ? widths[i] + 2 : 0;
    }
    out_plain_right(&page->out, self_heading, SHARE_WIDTH);
    out_text(&page->out, with_totals ? "  Total" : "");
    write_cells(page, headings, widths);
    for (const struct hot_row *row = rows; row < end; row++) {
        page_write_share(page, row->self, SHARE_WIDTH);
        if (with_totals)
            out_plain_right(&page->out, row->total ? page_share(page, row->total) : "",
                            SHARE_WIDTH);
        make_cells(page, &row->frame, room, cells);
        write_cells(page, cells, widths);
    }
}
