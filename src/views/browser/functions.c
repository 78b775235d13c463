/* The ranking of functions, and one function between its callers and its callees. */
#include "base/text.h"
#include "views/annotate/listing.h"
#include "views/browser/table.h"

/* In a live profile, what has faded below this is not shown. */
static const double FADED_PERCENT = 0.005;

static struct item item_of(const struct view *view, const struct entry *entry) {
    struct item item = table_item(&view->profile, entry->frame);
    item.flags = entry->flags;
    item.total = entry->total;
    item.self = entry->self;
    return item;
}

static bool is_listed(const perch_browser *browser, const struct page *page,
                      const struct item *item) {
    return (!browser->only_kernel || item->flags & FRAME_KERNEL) &&
           (!browser->only_binary || text_equal(item->binary, browser->only_binary)) &&
           (!page->search[0] || page_finds(page, item->label)) &&
           (!browser->top || percent_of(item->total, browser->view.weight) > FADED_PERCENT);
}

static int by_total(const void *left, const void *right) {
    const struct item *a = left, *b = right;
    return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->source, b->source);
}

static bool fill_functions(perch_browser *browser, struct page *page) {
    vec_each (entry, &browser->view.ranking.order) {
        struct item item = item_of(&browser->view, *entry);
        item.source = (uint32_t)page->items.count;
        if (is_listed(browser, page, &item) && !vec_push(&page->items, item))
            return false;
    }
    if (browser->by_total)
        vec_sort(&page->items, by_total);
    return true;
}

static void draw_functions(perch_browser *browser, struct page *page) {
    const char *name = browser->only_kernel   ? "Symbol, of the kernel only (k)"
                       : browser->only_binary ? "Symbol, of one binary only (d)"
                                              : "Symbol";
    struct table_layout layout = {browser->view.has_stacks ? "Children" : NULL,
                                  "Self",
                                  name,
                                  browser->view.weight,
                                  .has_binaries = true,
                                  .bars_show_self = !browser->by_total};
    table_draw(browser, page, &layout);
}

static bool press_in_functions(perch_browser *browser, struct page *page, int key) {
    if (key != 'o')
        return false;
    browser->by_total = !browser->by_total;
    browser_say(browser, "Ordered by %s", browser->by_total ? "Children" : "Self");
    page->is_filled = page->follows_item = false;
    page->cursor = 0;
    return true;
}

const struct page_kind functions_page = {
    "Functions",        "Enter;annotate;c;callers;/;search;t;threads;o;order;I;inlined;d;binary",
    fill_functions,     draw_functions,
    press_in_functions, .is_filtered = true,
};

static bool add_heading(struct page *page, const char *text, perch_text_style style) {
    return vec_push(&page->items, (struct item){0, text, .style = style, .shape = ITEM_HEADING});
}

/* Both lists have their heaviest call next to the function. */
static bool add_calls(const struct view *view, struct page *page, const struct entry *entry,
                      bool callees) {
    AUTO_VEC neighbour_list calls = {0};
    if (!ranking_neighbours(&view->ranking, entry, callees, &calls))
        return false;
    for (size_t i = 0; i < calls.count; i++) {
        const struct neighbour *call = &calls.items[callees ? i : calls.count - 1 - i];
        struct item item = item_of(view, &view->ranking.entries.items[call->entry]);
        item.id += 1 + callees;
        item.total = call->weight;
        item.self = 0;
        item.depth = 1;
        if (!vec_push(&page->items, item))
            return false;
    }
    return calls.count ||
           add_heading(page, callees ? "  (no calls were sampled)" : "  (no caller is known)",
                       PERCH_TEXT_FAINT);
}

static bool add_function(const struct view *view, struct page *page, const struct entry *entry) {
    struct item item = item_of(view, entry);
    item.style = PERCH_TEXT_HEADING;
    if (!add_calls(view, page, entry, false) ||
        !add_heading(page, "↑ its callers", PERCH_TEXT_SOURCE))
        return false;
    page->cursor = page->items.count;
    page->wants_middle = !page->follows_item;
    return vec_push(&page->items, item) && add_heading(page, "↓ its callees", PERCH_TEXT_SOURCE) &&
           add_calls(view, page, entry, true);
}

static bool fill_calls(perch_browser *browser, struct page *page) {
    vec_each (entry, &browser->view.ranking.order) {
        struct item item = table_item(&browser->view.profile, (*entry)->frame);
        if (text_equal(item.label, page->function) &&
            (!page->binary || text_equal(item.binary, page->binary)))
            return add_function(&browser->view, page, *entry);
    }
    return true;
}

static void draw_calls(perch_browser *browser, struct page *page) {
    struct table_layout layout = {"Children", "Self", "Symbol", browser->view.weight,
                                  .has_binaries = true};
    table_draw(browser, page, &layout);
}

/* The function's own row would only open this page again. */
static bool press_in_calls(perch_browser *browser, struct page *page, int key) {
    (void)browser;
    const struct item *item = page_selected(page);
    return item && !item->depth &&
           (key == PERCH_KEY_RIGHT || key == 'c' || key == '+' || key == 'e');
}

const struct page_kind calls_page = {"Callers and callees", "Enter;annotate;c;go there;/;search",
                                     fill_calls, draw_calls, press_in_calls};
