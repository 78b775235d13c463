#include "views/browser/browser.h"

enum { SHIFT_STEP = 8, SCROLL_MARGIN = 2, TEXT_WIDTH = 78 };

void page_free(struct page *page) {
    if (page->kind && page->kind->release)
        page->kind->release(page);
    vec_free(&page->items);
    arena_free(&page->arena);
    map_free(&page->shapes);
}

const struct item *page_selected(const struct page *page) {
    return page->cursor < page->items.count ? &page->items.items[page->cursor] : NULL;
}

/* Takes the cursor to the nearest item that is no heading, by preference in one direction. */
static void settle(struct page *page, bool upwards) {
    const struct item *items = page->items.items;
    size_t count = page->items.count, start = MIN(page->cursor, count ? count - 1 : 0);
    page->cursor = start;
    for (int turn = 0; turn < 2; turn++, upwards = !upwards) {
        for (size_t i = start; i < count; i += upwards ? SIZE_MAX : 1) {
            if (items[i].shape != ITEM_HEADING) {
                page->cursor = i;
                return;
            }
        }
    }
}

bool page_refresh(perch_browser *browser, struct page *page) {
    if (page->is_filled)
        return true;
    bool follows = page->follows_item && page_selected(page);
    uint64_t id = follows ? page_selected(page)->id : 0;
    page->items.count = 0;
    arena_reset(&page->arena);
    if (!page->kind->fill(browser, page))
        return false;
    for (size_t i = 0; follows && i < page->items.count; i++)
        if (page->items.items[i].id == id)
            page->cursor = i;
    settle(page, false);
    return page->is_filled = true;
}

void page_select(struct page *page, size_t index) {
    bool upwards = index < page->cursor;
    page->cursor = index;
    page->follows_item = true;
    settle(page, upwards);
}

void page_leap(struct page *page, size_t index) {
    page_select(page, index);
    page->wants_middle = true;
}

static void turn(struct page *page, bool forwards, unsigned height) {
    size_t back = MIN(page->first_shown, height);
    page->first_shown = forwards ? page->first_shown + height : page->first_shown - back;
    page_select(page, forwards ? page->cursor + height : page->cursor - MIN(page->cursor, height));
}

bool page_move(struct page *page, int key, unsigned height) {
    if (key == PERCH_KEY_UP)
        page_select(page, page->cursor - !!page->cursor);
    else if (key == PERCH_KEY_DOWN)
        page_select(page, page->cursor + 1);
    else if (key == PERCH_KEY_PAGE_UP || key == PERCH_KEY_PAGE_DOWN || key == ' ')
        turn(page, key != PERCH_KEY_PAGE_UP, height);
    else if (key == PERCH_KEY_HOME || key == PERCH_KEY_END)
        page_select(page, key == PERCH_KEY_HOME ? 0 : page->items.count);
    else if (key == '>')
        page->shift += SHIFT_STEP;
    else if (key == '<')
        page->shift -= MIN(page->shift, SHIFT_STEP);
    else
        return false;
    /* At the very top, the cursor stays there while a live ranking changes. */
    page->follows_item &= key != PERCH_KEY_HOME || page->below;
    return true;
}

size_t page_scroll(struct page *page, unsigned height) {
    size_t cursor = page->cursor, first = page->first_shown, count = page->items.count;
    size_t margin = height > 4 * SCROLL_MARGIN ? SCROLL_MARGIN : 0;
    if (page->wants_middle && (cursor < first + margin || cursor + margin >= first + height))
        first = cursor - MIN(cursor, height / 2);
    else if (cursor < first + margin)
        first = cursor - MIN(cursor, margin);
    else if (cursor + margin >= first + height)
        first = cursor + margin + 1 - height;
    page->first_shown = MIN(first, count - MIN(count, height));
    page->wants_middle = false;
    return MIN(count, page->first_shown + height);
}

bool page_finds(const struct page *page, const char *text) {
    return page->search[0] && strcasestr(text, page->search);
}

bool page_seek(struct page *page, size_t start, bool backwards) {
    size_t count = page->items.count;
    for (size_t step = 0; step < count; step++) {
        size_t index = (start + (backwards ? count - step : step)) % count;
        const struct item *item = &page->items.items[index];
        if (item->shape != ITEM_HEADING && page_finds(page, item->label)) {
            page_leap(page, index);
            return true;
        }
    }
    return false;
}

bool page_add_text(struct page *page, perch_text_style style, const char *text) {
    do {
        size_t length = strcspn(text, "\n");
        const char *blank = length > TEXT_WIDTH ? memrchr(text, ' ', TEXT_WIDTH + 1) : NULL;
        length = blank && blank > text ? (size_t)(blank - text) : length;
        const char *line = arena_format(&page->arena, " %.*s", (int)length, text);
        if (!line ||
            !vec_push(&page->items, (struct item){page->items.count, line, .style = style}))
            return false;
        text += length + !!text[length];
    } while (*text);
    return true;
}

void page_draw_text(perch_browser *browser, struct page *page) {
    size_t end = page_scroll(page, browser_height(browser));
    for (size_t i = page->first_shown; i < end; i++) {
        const struct item *item = &page->items.items[i];
        struct pen pen = {&browser->canvas, FIRST_ITEM_ROW + (unsigned)(i - page->first_shown),
                          .is_selected = i == page->cursor && page->follows_item,
                          .skip = page->shift};
        pen_write(&pen, page_finds(page, item->label) ? PERCH_TEXT_MATCH : item->style, REST_OF_ROW,
                  item->label);
    }
}
