#include "views/browser/table.h"

#include "base/escape.h"
#include "views/annotate/listing.h"

enum { SHARE_WIDTH = 9, BAR_WIDTH = 10, COLUMNS_FOR_BARS = 100, ROOM_FOR_NAME = 24 };

static const char BINARY_HEADING[] = "Shared Object";

struct table {
    const struct table_layout *layout;
    const struct page *page;
    unsigned bar_width, binary_width;
    uint32_t base_depth; /* what is not indented */
    unsigned indent;     /* for each level beyond it */
};

struct item table_item(const struct profile *profile, uint32_t frame) {
    const struct frame_key *key = &profile->frames.items[frame].key;
    const char *binary = key->binary_name ? key->binary_name : "";
    uint64_t id =
        hash_word(hash_bytes(key->label, strlen(key->label)), hash_bytes(binary, strlen(binary)));
    return (struct item){id, key->label, binary, .flags = key->flags};
}

struct item table_item_of_node(const struct view_tree *tree, uint32_t node) {
    const struct tree_node *own = &tree->calls.nodes.items[node];
    struct item item = node == TREE_ROOT ? (struct item){.label = "all"}
                                         : table_item(tree->calls.profile, own->frame);
    item.id = tree->ids[node];
    item.total = view_tree_total(tree, node);
    item.self = own->self;
    item.source = node;
    item.is_mixed = tree->is_mixed[node];
    item.binary = item.is_mixed ? "(several)" : item.binary;
    return item;
}

static unsigned widest_binary(const struct page *page, unsigned columns) {
    enum { ITEMS_LOOKED_AT = 200 };
    size_t widest = 0;
    for (size_t i = 0; i < MIN(page->items.count, ITEMS_LOOKED_AT); i++)
        if (page->items.items[i].binary)
            widest = MAX(widest, plain_width(page->items.items[i].binary));
    return (unsigned)MAX(strlen(BINARY_HEADING), MIN(widest, columns / 6 + 4));
}

/* Stacks can be far deeper than a screen is wide. */
static void choose_indent(struct table *table, size_t end, unsigned room) {
    const struct page *page = table->page;
    uint32_t least = UINT32_MAX, most = 0;
    for (size_t i = page->first_shown; i < end; i++) {
        least = MIN(least, page->items.items[i].depth);
        most = MAX(most, page->items.items[i].depth);
    }
    room -= MIN(room, ROOM_FOR_NAME);
    table->indent = 2 * most <= room ? 2 : 1;
    if (most <= room)
        return;
    uint32_t selected = page_selected(page)->depth;
    table->base_depth = MAX(least, selected - MIN(selected, room));
}

static void draw_heading(const struct table *table, struct pen *pen) {
    const struct table_layout *layout = table->layout;
    if (layout->total)
        pen_format(pen, PERCH_TEXT_HEADING, "%*s", SHARE_WIDTH, layout->total);
    if (layout->self)
        pen_format(pen, PERCH_TEXT_HEADING, "%*s", SHARE_WIDTH, layout->self);
    pen->column += 2 + table->bar_width;
    pen_write(pen, PERCH_TEXT_HEADING, table->binary_width, BINARY_HEADING);
    pen->column += table->binary_width ? 2 : 0;
    pen_write(&(struct pen){pen->canvas, pen->row, pen->column}, PERCH_TEXT_HEADING, REST_OF_ROW,
              layout->name);
}

static void draw_share(struct pen *pen, uint64_t weight, uint64_t whole) {
    double percent = percent_of(weight, whole);
    if (weight)
        pen_percent(pen, style_of_share(percent), SHARE_WIDTH, percent);
    else
        pen_write(pen, PERCH_TEXT_PLAIN, SHARE_WIDTH, "");
}

static void draw_name(const struct table *table, const struct item *item, struct pen *pen) {
    uint32_t depth = item->depth - MIN(item->depth, table->base_depth);
    pen_write(pen, PERCH_TEXT_PLAIN, depth * table->indent, "");
    if (table->layout->is_tree)
        pen_write(pen, PERCH_TEXT_FAINT, 2,
                  item->shape == ITEM_OPEN     ? "▾"
                  : item->shape == ITEM_CLOSED ? "▸"
                                               : "");
    if (item->flags & (FRAME_KERNEL | FRAME_INLINE))
        pen_format(pen, PERCH_TEXT_FAINT, item->flags & FRAME_INLINE ? "(inlined) " : "[k] ");
    pen->skip = table->page->shift;
    bool is_match = item->shape != ITEM_HEADING && page_finds(table->page, item->label) &&
                    (table->layout->is_tree || !table->page->kind->is_filtered);
    pen_write(pen, is_match ? PERCH_TEXT_MATCH : item->style, REST_OF_ROW, item->label);
}

static void draw_item(const struct table *table, const struct item *item, struct pen *pen) {
    const struct table_layout *layout = table->layout;
    if (layout->total)
        draw_share(pen, item->total, layout->whole);
    if (layout->self)
        draw_share(pen, item->self, layout->whole);
    pen_write(pen, PERCH_TEXT_PLAIN, 2, "");
    if (table->bar_width) {
        double percent =
            percent_of(layout->bars_show_self ? item->self : item->total, layout->whole);
        pen_bar(pen, style_of_share(percent), BAR_WIDTH, percent);
        pen_write(pen, PERCH_TEXT_PLAIN, table->bar_width - BAR_WIDTH, "");
    }
    pen_write(pen, PERCH_TEXT_FAINT, table->binary_width, item->binary ? item->binary : "");
    pen_write(pen, PERCH_TEXT_PLAIN, table->binary_width ? 2 : 0, "");
    draw_name(table, item, pen);
}

void table_draw(perch_browser *browser, struct page *page, const struct table_layout *layout) {
    struct canvas *canvas = &browser->canvas;
    struct table table = {layout, page, canvas->columns >= COLUMNS_FOR_BARS ? BAR_WIDTH + 1 : 0,
                          layout->has_binaries ? widest_binary(page, canvas->columns) : 0};
    struct pen heading = {canvas, HEADING_ROW};
    draw_heading(&table, &heading);
    size_t end = page_scroll(page, browser_height(browser));
    choose_indent(&table, end, pen_room(&heading));
    for (size_t i = page->first_shown; i < end; i++)
        draw_item(&table, &page->items.items[i],
                  &(struct pen){canvas, FIRST_ITEM_ROW + (unsigned)(i - page->first_shown),
                                .is_selected = i == page->cursor});
    if (!page->items.count && browser_height(browser) && browser->profile.events.count)
        pen_format(&(struct pen){canvas, FIRST_ITEM_ROW, 1}, PERCH_TEXT_FAINT,
                   page->search[0] ? "Nothing matches" : "No samples are left here");
}
