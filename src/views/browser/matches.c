#include "views/browser/matches.h"

uint8_t *find_matches(const struct view_tree *tree, struct page *page) {
    const struct call_tree *calls = &tree->calls;
    AUTO_FREE bool *is_found = calloc(calls->names.count + 1, sizeof *is_found);
    uint8_t *matches = is_found ? calloc(calls->nodes.count, sizeof *matches) : NULL;
    page->matched = 0;
    if (!matches || !page->search[0])
        return matches;
    for (size_t name = 0; name < calls->names.count; name++)
        is_found[name] = page_finds(page, calls->names.items[name]);
    for (uint32_t node = TREE_ROOT + 1; node < calls->nodes.count; node++) {
        struct tree_key key = calls->nodes.items[node].key;
        matches[node] =
            (is_found[key.name] ? MATCH_HERE : 0) | (matches[key.parent] ? MATCH_ABOVE : 0);
        page->matched += matches[node] == MATCH_HERE ? view_tree_total(tree, node) : 0;
    }
    for (size_t node = calls->nodes.count - 1; node > TREE_ROOT; node--)
        if (matches[node] & (MATCH_HERE | MATCH_BELOW))
            matches[calls->nodes.items[node].key.parent] |= MATCH_BELOW;
    return matches;
}
