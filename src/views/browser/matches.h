/* Where a page's search finds something in a tree. */
#pragma once

#include "views/browser/browser.h"

enum match { MATCH_HERE = 1, MATCH_ABOVE = 2, MATCH_BELOW = 4 };

/* MATCH_* bits by node, which the caller frees, or NULL when memory runs out. It also sets
 * page->matched. */
uint8_t *find_matches(const struct view_tree *tree, struct page *page);
