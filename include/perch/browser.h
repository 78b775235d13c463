/* A profile to explore on a screen of characters: keys go in, and styled text comes out. The caller
 * owns the terminal. After a failure, a browser can only be closed. */
#ifndef PERCH_BROWSER_H
#define PERCH_BROWSER_H

#include <perch/top.h>

PERCH_BEGIN_DECLS

typedef struct perch_browser perch_browser;

typedef struct perch_browser_options {
    size_t size;
    const char *source_dirs; /* as for perch_annotate; it outlives the browser */
    bool by_total;           /* order functions by their cost with all that they call */
} perch_browser_options;

/* Reads all of `input`, whose strings outlive the browser. Its listener hears nothing afterwards.
 */
PERCH_API int perch_browser_open(const perch_input *input, const perch_browser_options *options,
                                 perch_browser **browser, perch_error *error);

/* Shows the samples of every event that perch_top_read takes from now on. `top` outlives the
 * browser, and has one at a time. */
PERCH_API int perch_browser_open_live(perch_top *top, const perch_browser_options *options,
                                      perch_browser **browser, perch_error *error);
PERCH_API void perch_browser_close(perch_browser *browser);

/* Has a live browser show what was read since the last call, and halve the weight of the rest. */
PERCH_API int perch_browser_update(perch_browser *browser, perch_error *error);

/* Any other key is the byte of UTF-8 that it types. */
typedef enum perch_key {
    PERCH_KEY_UP = 256,
    PERCH_KEY_DOWN,
    PERCH_KEY_LEFT,
    PERCH_KEY_RIGHT,
    PERCH_KEY_PAGE_UP,
    PERCH_KEY_PAGE_DOWN,
    PERCH_KEY_HOME,
    PERCH_KEY_END,
    PERCH_KEY_ENTER,
    PERCH_KEY_ESCAPE,
    PERCH_KEY_BACKSPACE,
    PERCH_KEY_TAB,
    PERCH_KEY_BACK_TAB,
    PERCH_KEY_HELP,
} perch_key;

/* Returns 1, or 0 when the user has asked to quit. A key without a meaning does nothing. */
PERCH_API int perch_browser_press(perch_browser *browser, int key, perch_error *error);

/* Show a style that you do not know as plain. */
typedef enum perch_text_style {
    PERCH_TEXT_PLAIN,
    PERCH_TEXT_FAINT,
    PERCH_TEXT_HEADING,
    PERCH_TEXT_TITLE, /* the bar at the top */
    PERCH_TEXT_WARNING,
    PERCH_TEXT_MATCH, /* of a search */
    PERCH_TEXT_SOURCE,
    PERCH_TEXT_WARM,
    PERCH_TEXT_HOT,
    PERCH_TEXT_BOX, /* of a flame graph */
    PERCH_TEXT_KERNEL_BOX,
} perch_text_style;

/* A stretch of one row. Cut the text or pad it with spaces to fill `width` columns: characters are
 * counted as one column each, and only the caller knows which take two. */
typedef struct perch_span {
    unsigned row, column, width;
    const char *text; /* valid UTF-8 without control codes */
    perch_text_style style;
    unsigned shade;   /* any number that is the same for all boxes of a function */
    bool is_selected; /* it is under the cursor */
    const struct perch_span *next;
} perch_span;

/* Lends what a blank screen of this size should show, until the next call on the browser. The spans
 * lie within the screen, and do not overlap. `first` is NULL if there are none. */
PERCH_API int perch_browser_draw(perch_browser *browser, unsigned rows, unsigned columns,
                                 const perch_span **first, perch_error *error);

PERCH_END_DECLS

#endif
