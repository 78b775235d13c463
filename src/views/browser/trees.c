/* The call tree, from the outermost function down or from the sampled one up. */
#include "views/browser/matches.h"
#include "views/browser/table.h"

/* From the top, the calls that have a tenth of the cost start open. */
enum { HOT_DIVISOR = 10 };

static bool is_bottom_up(const struct page *page) {
    return page->kind == &bottom_up_page;
}

static bool is_open(const struct page *page, const struct item *item, unsigned match,
                    uint64_t whole) {
    uint64_t chosen = map_get(&page->shapes, item->id);
    if (chosen)
        return chosen == ITEM_OPEN;
    if (page->opening != OPEN_HOT)
        return page->opening == OPEN_ALL;
    if (page->search[0])
        return match == MATCH_BELOW;
    return !is_bottom_up(page) && item->total > whole / HOT_DIVISOR;
}

static bool fill(perch_browser *browser, struct page *page) {
    struct view *view = &browser->view;
    const struct view_tree *tree = view_tree(view, is_bottom_up(page));
    AUTO_FREE uint8_t *matches = tree ? find_matches(tree, page) : NULL;
    if (!matches)
        return false;
    const struct tree_node *nodes = tree->calls.nodes.items;
    uint32_t depth = 0;
    for (uint32_t node = view_tree_next(tree, TREE_ROOT, TREE_ROOT, true, &depth); node;) {
        struct item item = table_item_of_node(tree, node);
        item.depth = depth - 1;
        bool is_shown = !page->search[0] || matches[node];
        if (is_shown && nodes[node].first_child)
            item.shape =
                is_open(page, &item, matches[node], view->weight) ? ITEM_OPEN : ITEM_CLOSED;
        if (is_shown && !vec_push(&page->items, item))
            return false;
        node = view_tree_next(tree, TREE_ROOT, node, item.shape == ITEM_OPEN, &depth);
    }
    return true;
}

static void draw(perch_browser *browser, struct page *page) {
    struct table_layout layout = {"Children", "Self", "Symbol, and what it calls",
                                  browser->view.weight, .is_tree = true};
    if (is_bottom_up(page)) {
        layout.total = "Self";
        layout.self = NULL;
        layout.name = "Symbol, and who calls it";
    }
    layout.has_binaries = browser->canvas.columns >= 120;
    table_draw(browser, page, &layout);
}

static void reshape(perch_browser *browser, struct page *page, uint64_t id, bool opens) {
    browser->out_of_memory |= !map_put(&page->shapes, id, opens ? ITEM_OPEN : ITEM_CLOSED);
    page->is_filled = false;
    page->follows_item = true;
}

/* Opens the item, and below it each heaviest call. */
static void open_hot_path(perch_browser *browser, struct page *page, const struct item *item) {
    const struct view_tree *tree = view_tree(&browser->view, is_bottom_up(page));
    for (uint32_t node = item->source; node; node = tree->calls.nodes.items[node].first_child)
        reshape(browser, page, tree->ids[node], true);
}

static void select_parent(struct page *page) {
    size_t index = page->cursor;
    while (index && page->items.items[index].depth >= page_selected(page)->depth)
        index--;
    page_select(page, index);
}

static bool press(perch_browser *browser, struct page *page, int key) {
    const struct item *item = page_selected(page);
    if (!item)
        return false;
    bool is_opened = item->shape == ITEM_OPEN;
    if (key == 'E' || key == 'C') {
        while (key == 'C' && page_selected(page)->depth)
            select_parent(page);
        page->opening = key == 'E' ? OPEN_ALL : OPEN_NONE;
        map_free(&page->shapes);
        page->shapes = (struct map){0};
        page->is_filled = false;
    } else if (key == 'e' && !is_opened) {
        open_hot_path(browser, page, item);
    } else if (key == PERCH_KEY_RIGHT && is_opened) {
        page_select(page, page->cursor + 1);
    } else if (key == '+' || key == 'e' || key == PERCH_KEY_RIGHT) {
        reshape(browser, page, item->id, !is_opened);
    } else if (key == '-' || (key == PERCH_KEY_LEFT && is_opened)) {
        reshape(browser, page, item->id, false);
    } else if (key == PERCH_KEY_LEFT && item->depth) {
        select_parent(page);
    } else {
        return key == PERCH_KEY_LEFT;
    }
    return true;
}

static const char HINTS[] =
    "+;open;e;hot path;r;recursion;Enter;annotate;/;search;E;all;C;none;c;callers";

const struct page_kind top_down_page = {"Top-down", HINTS, fill, draw, press, .is_filtered = true};
const struct page_kind bottom_up_page = {"Bottom-up", HINTS, fill,
                                         draw,        press, .is_filtered = true};
