/* What stands around every page: the title, the tabs, and the last row. */
#include <inttypes.h>

#include "base/error.h"
#include "views/annotate/listing.h"
#include "views/browser/browser.h"
#include "views/top.h"

enum { TITLE_ROW, TABS_ROW };

static void draw_thread(perch_browser *browser, struct pen *pen, uint64_t whole) {
    const struct choice *choice = &browser->choice;
    pen_format(pen, PERCH_TEXT_TITLE, " │ thread %s ", choice->comm);
    if (choice->tid >= 0)
        pen_format(pen, PERCH_TEXT_TITLE, "%" PRId32 " ", choice->tid);
    pen_format(pen, PERCH_TEXT_TITLE, "(");
    pen_percent(pen, PERCH_TEXT_TITLE, 0, percent_of(browser->view.weight, whole));
    pen_format(pen, PERCH_TEXT_TITLE, ")");
}

static void draw_title(perch_browser *browser) {
    const struct profile *profile = &browser->profile;
    struct pen pen = {&browser->canvas, TITLE_ROW};
    if (!profile->events.count) {
        pen_write(&pen, PERCH_TEXT_TITLE, REST_OF_ROW, " Waiting for samples");
        return;
    }
    const struct profile_event *event = &profile->events.items[browser->choice.event];
    uint64_t lost =
        browser->top ? perch_samples_lost(top_samples(browser->top)) : profile->quality.lost;
    pen_format(&pen, PERCH_TEXT_TITLE, " %s: %" PRIu64 " sample%s, %" PRIu64 " lost", event->name,
               event->samples, plural(event->samples), lost);
    if (profile->events.count > 1)
        pen_format(&pen, PERCH_TEXT_TITLE, " │ event %" PRIu32 " of %zu (Tab)",
                   browser->choice.event + 1, profile->events.count);
    if (browser->choice.comm)
        draw_thread(browser, &pen, event->weight);
    if (browser->top)
        pen_format(&pen, PERCH_TEXT_TITLE, browser->is_frozen ? " │ frozen (f)" : " │ live");
    else if (profile->origins.count > 1)
        pen_format(&pen, PERCH_TEXT_TITLE, " │ %zu files", profile->origins.count);
    else if (profile->origins.count && profile->origins.items[0].path)
        pen_format(&pen, PERCH_TEXT_TITLE, " │ %s", path_name(profile->origins.items[0].path));
    pen_write(&pen, PERCH_TEXT_TITLE, REST_OF_ROW, "");
}

static void draw_tabs(perch_browser *browser) {
    struct pen pen = {&browser->canvas, TABS_ROW};
    const struct page *page = browser->page;
    if (page->below) {
        pen_format(&pen, PERCH_TEXT_FAINT, " ‹ %s   ", page->below->kind->title);
        pen_format(&pen, PERCH_TEXT_HEADING, "%s%s", page->kind->title,
                   page->function ? " of " : "");
        pen_write(&pen, PERCH_TEXT_HEADING, REST_OF_ROW, page->function ? page->function : "");
        return;
    }
    for (size_t i = 0; i < TAB_COUNT; i++) {
        bool is_current = page == &browser->tabs[i];
        pen_format(&pen, is_current ? PERCH_TEXT_HEADING : PERCH_TEXT_FAINT,
                   is_current ? "[%zu %s]" : " %zu %s ", i + 1, browser->tabs[i].kind->title);
    }
    if (quality_is_poor(&browser->profile.quality))
        pen_format(&pen, PERCH_TEXT_WARNING, "  poor quality: press i");
    else if (browser->note_count)
        pen_format(&pen, PERCH_TEXT_WARNING, "  %zu warning%s: press i", browser->note_count,
                   plural(browser->note_count));
}

/* Those that do not fit are left out whole. */
static void draw_hints(struct pen *pen, const char *hints) {
    for (struct span key, use; text_next_item(&hints, ';', &key) &&
                               text_next_item(&hints, ';', &use) &&
                               key.length + use.length + strlen("  ") <= pen_room(pen);) {
        pen_format(pen, PERCH_TEXT_HEADING, " %.*s", (int)key.length, key.start);
        pen_format(pen, PERCH_TEXT_FAINT, " %.*s", (int)use.length, use.start);
        pen->column++;
    }
}

static void draw_last_row(perch_browser *browser) {
    if (browser->canvas.rows < ROWS_BESIDE_ITEMS)
        return;
    struct pen pen = {&browser->canvas, browser->canvas.rows - 1};
    const struct page *page = browser->page;
    if (browser->message[0]) {
        pen.column++;
        pen_write(&pen, PERCH_TEXT_WARNING, REST_OF_ROW, browser->message);
    } else if (page->search[0] || browser->is_typing) {
        pen_format(&pen, PERCH_TEXT_PLAIN, " /%s", page->search);
        pen.is_selected = browser->is_typing;
        pen_format(&pen, PERCH_TEXT_PLAIN, " ");
        pen.is_selected = false;
        draw_hints(&pen, browser->is_typing ? "Enter;keep;Esc;cancel" : "n;next;Esc;clear");
    } else {
        draw_hints(&pen, page->below ? "?;help;q;back" : "?;help;q;quit");
        draw_hints(&pen, page->kind->hints);
    }
}

int perch_browser_draw(perch_browser *browser, unsigned rows, unsigned columns,
                       const perch_span **first, perch_error *error) {
    /* What fits in a flame graph depends on the width. */
    for (size_t i = 0; i < TAB_COUNT && columns != browser->canvas.columns; i++)
        browser->tabs[i].is_filled &= browser->tabs[i].kind != &flame_page;
    canvas_clear(&browser->canvas, rows, columns);
    if (!browser_refresh(browser))
        return fail_memory(error);
    draw_title(browser);
    draw_tabs(browser);
    browser->page->kind->draw(browser, browser->page);
    draw_last_row(browser);
    *first = browser->canvas.first;
    return browser->canvas.out_of_memory ? fail_memory(error) : 0;
}
