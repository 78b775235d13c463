/* Items as rows of shares and a name. */
#pragma once

#include "views/browser/browser.h"

struct table_layout {
    const char *total, *self; /* the headings of those columns, or NULL to leave one out */
    const char *name;
    uint64_t whole;
    bool has_binaries, is_tree;
    bool bars_show_self;
};

void table_draw(perch_browser *browser, struct page *page, const struct table_layout *layout);

/* An item, without costs, for a frame. */
struct item table_item(const struct profile *profile, uint32_t frame);

/* One for a node of a tree, with its costs. */
struct item table_item_of_node(const struct view_tree *tree, uint32_t node);
