/* A page is a list of items with a cursor. Its kind says how they are found, drawn and used. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "views/browser/canvas.h"

/* Two rows stand above a page's heading, and one below its items. */
enum { HEADING_ROW = 2, FIRST_ITEM_ROW = 3, ROWS_BESIDE_ITEMS = 4 };
enum { MAX_SEARCH_SIZE = 256 };

struct item {
    uint64_t id; /* keeps the cursor on it when the page is filled anew */
    const char *label;
    const char *binary; /* NULL for what is not a function */
    bool is_mixed;      /* it lies in several binaries, and `binary` only says so */
    uint32_t flags;     /* FRAME_* */
    uint64_t total, self;
    perch_text_style style;
    enum { ITEM_LEAF, ITEM_CLOSED, ITEM_OPEN, ITEM_HEADING } shape; /* the cursor skips a heading */
    uint32_t depth;
    uint32_t source;        /* its rank, its node in the tree or its row in a listing */
    unsigned column, width; /* of a box in a flame graph */
};

struct page;

struct page_kind {
    const char *title;
    const char *hints; /* pairs of a key and its use, all separated by semicolons */
    /* Fills an empty list. Returns false when memory runs out. */
    bool (*fill)(perch_browser *browser, struct page *page);
    void (*draw)(perch_browser *browser, struct page *page);
    /* Returns whether the key has a meaning of the page's own. It may be NULL. */
    bool (*press)(perch_browser *browser, struct page *page, int key);
    void (*release)(struct page *page); /* frees page->state; it may be NULL */
    bool is_filtered;                   /* a search changes its items */
};

extern const struct page_kind functions_page, top_down_page, bottom_up_page, flame_page, calls_page,
    annotation_page, threads_page, help_page, info_page;

struct page {
    const struct page_kind *kind;
    struct page *below;            /* the one that it was opened from, or NULL */
    const char *function, *binary; /* what it is about, or NULL; they last as long as the browser */
    char search[MAX_SEARCH_SIZE];

    bool is_filled;
    VEC(struct item) items; /* their strings last until it is filled anew */
    struct arena arena;     /* likewise */
    size_t cursor, first_shown;
    unsigned shift;    /* columns scrolled to the right */
    bool follows_item; /* the cursor has been moved, and so keeps to its item */
    bool wants_middle; /* the cursor has leapt, and is to be shown in the middle */

    /* Of trees and the flame graph. */
    enum { OPEN_HOT, OPEN_ALL, OPEN_NONE } opening;
    struct map shapes; /* by id: ITEM_OPEN or ITEM_CLOSED, where the user has chosen */
    uint64_t zoom;     /* the id of the box that has the full width */
    uint64_t matched;  /* the weight of the stacks that the search finds */

    void *state;
};

void page_free(struct page *page);

/* Fills it if need be. Returns false when memory runs out. */
bool page_refresh(perch_browser *browser, struct page *page);

/* NULL when there are no items. */
const struct item *page_selected(const struct page *page);
void page_select(struct page *page, size_t index);
void page_leap(struct page *page, size_t index);

/* Moves the cursor or scrolls, if the key is for that. */
bool page_move(struct page *page, int key, unsigned height);

/* Scrolls so that the cursor shows, and returns the index after the last item that does. */
size_t page_scroll(struct page *page, unsigned height);

/* Whether there is a search, and it finds this text. */
bool page_finds(const struct page *page, const char *text);

/* Leaps to the first match from `start` on, or back from there, going round at the end. */
bool page_seek(struct page *page, size_t start, bool backwards);

/* Adds text, broken at spaces to fit 80 columns. Returns false when memory runs out. */
bool page_add_text(struct page *page, perch_text_style style, const char *text);

/* Draws labels alone, each in its item's style. */
void page_draw_text(perch_browser *browser, struct page *page);
