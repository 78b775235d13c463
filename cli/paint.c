#include "paint.h"

#include <langinfo.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#include "cli.h"

enum { USUAL = -1, SHADE_COUNT = 6, MANY_COLORS = 256 };

static const struct look {
    short color, background;
    attr_t with_color, without_color;
} LOOKS[] = {
    [PERCH_TEXT_PLAIN] = {USUAL, USUAL},
    [PERCH_TEXT_FAINT] = {USUAL, USUAL, A_DIM, A_NORMAL},
    [PERCH_TEXT_HEADING] = {USUAL, USUAL, A_BOLD, A_BOLD},
    [PERCH_TEXT_TITLE] = {COLOR_WHITE, COLOR_BLUE, A_BOLD, A_REVERSE},
    [PERCH_TEXT_WARNING] = {COLOR_MAGENTA, USUAL, A_BOLD, A_BOLD},
    [PERCH_TEXT_MATCH] = {COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_BOLD | A_UNDERLINE},
    [PERCH_TEXT_SOURCE] = {COLOR_CYAN, USUAL},
    [PERCH_TEXT_WARM] = {COLOR_GREEN, USUAL},
    [PERCH_TEXT_HOT] = {COLOR_RED, USUAL, A_BOLD, A_BOLD},
    [PERCH_TEXT_BOX] = {COLOR_BLACK, COLOR_YELLOW, A_NORMAL, A_UNDERLINE},
    [PERCH_TEXT_KERNEL_BOX] = {COLOR_BLACK, COLOR_GREEN, A_NORMAL, A_UNDERLINE},
};

/* A style's pair of colours has the style's number. Those of the shades follow. */
enum { STYLE_COUNT = sizeof LOOKS / sizeof *LOOKS };

/* Among xterm's 256 colours: black, and oranges and greens on which it can be read. */
enum { PURE_BLACK = 16 };
static const short SHADES[2 * SHADE_COUNT] = {208, 214, 220, 209, 215, 221,
                                              107, 113, 149, 108, 114, 150};

struct painter painter_start(const struct curses *curses, WINDOW *window) {
    struct painter painter = {curses, window, 0, strcmp(nl_langinfo(CODESET), "UTF-8") == 0};
    int count = wants_color(STDOUT_FILENO) ? curses->tigetnum("colors") : 0;
    if (count <= COLOR_WHITE || curses->start_color() == ERR)
        return painter;
    painter.color_count = curses->use_default_colors() == OK ? count : 0;
    for (short style = 1; painter.color_count && style < STYLE_COUNT; style++)
        curses->init_pair(style, LOOKS[style].color, LOOKS[style].background);
    for (short i = 0; painter.color_count == MANY_COLORS && i < 2 * SHADE_COUNT; i++)
        curses->init_pair((short)(STYLE_COUNT + i), PURE_BLACK, SHADES[i]);
    return painter;
}

static void choose_look(const struct painter *painter, const perch_span *span) {
    int style = (unsigned)span->style < STYLE_COUNT ? (int)span->style : PERCH_TEXT_PLAIN;
    attr_t attributes = painter->color_count ? LOOKS[style].with_color : LOOKS[style].without_color;
    int pair = painter->color_count ? style : 0;
    if (painter->color_count == MANY_COLORS &&
        (style == PERCH_TEXT_BOX || style == PERCH_TEXT_KERNEL_BOX))
        pair = STYLE_COUNT + (int)(span->shade % SHADE_COUNT) +
               (style == PERCH_TEXT_KERNEL_BOX ? SHADE_COUNT : 0);
    if (span->is_selected)
        painter->curses->wattr_set(painter->window, A_REVERSE, 0, NULL);
    else
        painter->curses->wattr_set(painter->window, attributes, (short)pair, NULL);
}

/* The browser's own signs, for a locale without them. */
static const char *in_ascii(const char *character, size_t length) {
    static const char *const signs[][2] = {
        {"│▏", "|"}, {"─", "-"},  {"┌", ","},  {"└", "`"}, {"├┬┴┼▸", "+"},
        {"▾", "-"},  {"►→", ">"}, {"←‹", "<"}, {"↑", "^"}, {"█▉▊▋▌", "#"},
        {"▍▎", "|"}, {"↓", "v"},  {"…", "~"},
    };
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
        if (memmem(signs[i][0], strlen(signs[i][0]), character, length))
            return signs[i][1];
    return "?";
}

static size_t character_length(const char *text) {
    size_t length = 1;
    while ((text[length] & 0xc0) == 0x80)
        length++;
    return length;
}

/* How many columns a character takes, or -1 if the terminal cannot show it. */
static int width_of(const struct painter *painter, const char *character, size_t length) {
    wchar_t wide;
    if (length == 1)
        return 1;
    bool is_known =
        painter->has_utf8 && mbrtowc(&wide, character, length, &(mbstate_t){0}) == length;
    return is_known ? wcwidth(wide) : -1;
}

static void paint_span(const struct painter *painter, const perch_span *span) {
    const struct curses *curses = painter->curses;
    choose_look(painter, span);
    curses->wmove(painter->window, (int)span->row, (int)span->column);
    int room = (int)span->width;
    for (const char *at = span->text; *at && room; at += character_length(at)) {
        size_t length = character_length(at);
        int width = width_of(painter, at, length);
        if (width > room)
            break;
        curses->waddnstr(painter->window, width < 0 ? in_ascii(at, length) : at,
                         width < 0 ? 1 : (int)length);
        room -= width < 0 ? 1 : width;
    }
    for (; room; room--)
        curses->waddnstr(painter->window, " ", 1);
}

void paint(const struct painter *painter, const perch_span *first) {
    painter->curses->werase(painter->window);
    for (const perch_span *span = first; span; span = span->next)
        paint_span(painter, span);
    painter->curses->wrefresh(painter->window);
}
