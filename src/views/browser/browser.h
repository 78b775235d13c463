/* What the files of this folder know about a browser. */
#pragma once

#include "profile/code/sources.h"
#include "views/browser/page.h"
#include "views/browser/view.h"

enum { TAB_COUNT = 4 };

struct perch_browser {
    struct profile profile; /* of every event and thread, in full detail */
    struct binary_set *binaries;
    struct sources sources;
    struct out notes; /* what the listener heard while the profile was read, a line each */
    size_t note_count;

    /* Of a recording. */
    struct image_cache *cache;
    perch_listener listener; /* takes the notes, and passes all on to... */
    const perch_listener *callers_listener;

    /* Of a live profile. */
    perch_top *top;
    struct collector *collector;
    bool is_frozen;

    struct choice choice;
    struct view view;
    bool has_view;
    const char *only_binary; /* whose functions are listed, or NULL */
    bool only_kernel, by_total, prefers_code, hides_arrows;
    struct pool names; /* those that outlast a view */

    struct page tabs[TAB_COUNT];
    struct page *page; /* a tab, or one that was opened above it */
    bool is_typing;    /* keys go to the page's search */
    char message[sizeof(perch_error)];
    struct canvas canvas;
    bool out_of_memory;
};

/* Builds the view and fills the current page, if need be. Returns false once memory has run out. */
bool browser_refresh(perch_browser *browser);

/* After a change of what the pages show, and after one of the choice or the profile. */
void browser_drop_items(perch_browser *browser);
void browser_drop_view(perch_browser *browser);

/* `function` and `binary` may be NULL. */
void browser_open_page(perch_browser *browser, const struct page_kind *kind, const char *function,
                       const char *binary);
void browser_close_page(perch_browser *browser);

/* A copy that lasts as long as the browser. NULL stays NULL. */
const char *browser_keep(perch_browser *browser, const char *text);

/* Shows a message in the last row, until the next key. */
void browser_say(perch_browser *browser, const char *format, ...) PRINTF_LIKE(2);

/* How many items fit. */
static inline unsigned browser_height(const perch_browser *browser) {
    return browser->canvas.rows - MIN(browser->canvas.rows, ROWS_BESIDE_ITEMS);
}

/* As perf colours a share. */
static inline perch_text_style style_of_share(double percent) {
    return percent >= 5 ? PERCH_TEXT_HOT : percent >= 0.5 ? PERCH_TEXT_WARM : PERCH_TEXT_PLAIN;
}
