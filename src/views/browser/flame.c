/* A flame graph with its root at the top. Its items are the boxes, in depth-first order. */
#include "views/annotate/listing.h"
#include "views/browser/matches.h"
#include "views/browser/table.h"

struct flame {
    const struct view_tree *tree;
    struct page *page;
    const uint8_t *matches;
};

static bool add_box(const struct flame *flame, uint32_t node, uint32_t depth, unsigned column,
                    unsigned width) {
    struct item item = table_item_of_node(flame->tree, node);
    item.style = flame->matches[node] & MATCH_HERE ? PERCH_TEXT_MATCH
                 : item.flags & FRAME_KERNEL       ? PERCH_TEXT_KERNEL_BOX
                                                   : PERCH_TEXT_BOX;
    item.depth = depth;
    item.column = column;
    item.width = width;
    return vec_push(&flame->page->items, item);
}

/* The box that is zoomed into, and those above it, have the full width. */
static bool add_path(const struct flame *flame, uint32_t last, unsigned columns) {
    AUTO_VEC VEC(uint32_t) path = {0};
    for (uint32_t node = last; node != NO_ID;
         node = flame->tree->calls.nodes.items[node].key.parent)
        if (!vec_push(&path, node))
            return false;
    for (uint32_t depth = 0; depth < path.count; depth++)
        if (!add_box(flame, path.items[path.count - 1 - depth], depth, 0, columns))
            return false;
    return true;
}

static bool add_callees(const struct flame *flame, uint32_t top, unsigned columns) {
    const struct view_tree *tree = flame->tree;
    double whole = (double)view_tree_total(tree, top);
    uint32_t top_depth = vec_last(&flame->page->items)->depth, depth = 0;
    AUTO_VEC VEC(uint64_t) starts = {0}; /* of the next box on each level below the top */
    if (!vec_push(&starts, 0))
        return false;
    for (uint32_t node = view_tree_next(tree, top, top, true, &depth); node;) {
        uint64_t start = starts.items[depth - 1], total = view_tree_total(tree, node);
        starts.items[depth - 1] += total;
        starts.count = depth;
        unsigned left = (unsigned)((double)start * columns / whole);
        unsigned right = (unsigned)((double)(start + total) * columns / whole);
        bool fits = (double)total * columns >= whole && right > left;
        if (fits && !(add_box(flame, node, top_depth + depth, left, right - left) &&
                      vec_push(&starts, start)))
            return false;
        node = view_tree_next(tree, top, node, fits, &depth);
    }
    return true;
}

static bool fill(perch_browser *browser, struct page *page) {
    const struct view_tree *tree = view_tree(&browser->view, false);
    AUTO_FREE uint8_t *matches = tree ? find_matches(tree, page) : NULL;
    if (!matches || !browser->view.weight)
        return matches;
    uint32_t top = (uint32_t)tree->calls.nodes.count - 1;
    while (top && tree->ids[top] != page->zoom)
        top--;
    struct flame flame = {tree, page, matches};
    page->cursor = 0;
    return add_path(&flame, top, browser->canvas.columns) &&
           add_callees(&flame, top, browser->canvas.columns);
}

static void draw_details(perch_browser *browser, const struct page *page) {
    const struct item *item = page_selected(page);
    uint64_t whole = browser->view.weight;
    struct pen pen = {&browser->canvas, HEADING_ROW, 1};
    if (page->search[0]) {
        pen_percent(&pen, PERCH_TEXT_MATCH, 0, percent_of(page->matched, whole));
        pen_format(&pen, PERCH_TEXT_MATCH, " match");
        pen.column += 2;
    }
    pen_percent(&pen, PERCH_TEXT_HEADING, 0, percent_of(item->total, whole));
    pen_format(&pen, PERCH_TEXT_FAINT, " in all, ");
    pen_percent(&pen, PERCH_TEXT_HEADING, 0, percent_of(item->self, whole));
    pen_format(&pen, PERCH_TEXT_FAINT, " self  %s%s", item->binary ? item->binary : "",
               item->binary ? "  " : "");
    pen.skip = page->shift;
    pen_write(&pen, PERCH_TEXT_HEADING, REST_OF_ROW, item->label);
}

static void draw(perch_browser *browser, struct page *page) {
    enum { LEVELS_BELOW_CURSOR = 3 };
    unsigned height = browser_height(browser);
    if (!page_selected(page) || !height)
        return;
    draw_details(browser, page);
    size_t depth = page_selected(page)->depth, *first = &page->first_shown;
    size_t wanted = depth + MIN(LEVELS_BELOW_CURSOR, height / 2);
    *first = wanted >= *first + height ? wanted + 1 - height : MIN(*first, depth);
    vec_each (item, &page->items) {
        if (item->depth < *first || item->depth >= *first + height)
            continue;
        struct pen pen = {&browser->canvas, FIRST_ITEM_ROW + (unsigned)(item->depth - *first),
                          item->column, item == page_selected(page),
                          (unsigned)hash_bytes(item->label, strlen(item->label))};
        /* The edge tells boxes apart where there is no colour. */
        pen_write(&pen, item->style, 1, "▏");
        pen_write(&pen, item->style, item->width - 1, item->label);
    }
}

/* Selects the nearest box, before or after the cursor, that lies at `depth`. */
static void select_at_depth(struct page *page, uint32_t depth, bool backwards) {
    size_t step = backwards ? SIZE_MAX : 1;
    for (size_t i = page->cursor + step; i < page->items.count; i += step) {
        if (page->items.items[i].depth == depth) {
            page_select(page, i);
            return;
        }
    }
}

static void climb(struct page *page, bool upwards, unsigned levels) {
    for (; levels; levels--) {
        const struct item *item = page_selected(page);
        if (upwards)
            select_at_depth(page, item->depth - 1, true);
        else if (item != vec_last(&page->items) && item[1].depth > item->depth)
            page_select(page, page->cursor + 1);
    }
}

static void zoom(struct page *page, uint64_t id) {
    page->zoom = id;
    page->is_filled = false;
    page->follows_item = true;
}

static bool press(perch_browser *browser, struct page *page, int key) {
    const struct item *item = page_selected(page);
    if (!item)
        return false;
    if (key == PERCH_KEY_UP || key == PERCH_KEY_DOWN)
        climb(page, key == PERCH_KEY_UP, 1);
    else if (key == PERCH_KEY_PAGE_UP || key == PERCH_KEY_PAGE_DOWN || key == ' ')
        climb(page, key == PERCH_KEY_PAGE_UP, browser_height(browser));
    else if (key == PERCH_KEY_END)
        climb(page, false, (unsigned)page->items.count);
    else if (key == PERCH_KEY_LEFT || key == PERCH_KEY_RIGHT)
        select_at_depth(page, item->depth, key == PERCH_KEY_LEFT);
    else if (key == '+' || key == 'e')
        zoom(page, item->id);
    else if (key == '-' || (key == PERCH_KEY_ESCAPE && page->zoom && !page->search[0]))
        zoom(page, 0);
    else
        return false;
    return true;
}

const struct page_kind flame_page = {
    "Flame graph", "+;zoom in;-;zoom out;Enter;annotate;/;search;r;recursion;c;callers",
    fill,          draw,
    press,         .is_filtered = true,
};
