/* The hot paths. Each is the end of some stacks: it grows from the sampled code towards the root,
 * at least to the program's own code, and on for as long as most of its weight comes one way. */
#include "base/escape.h"
#include "base/text.h"
#include "profile/build.h"
#include "profile/simplify.h"
#include "profile/transform.h"
#include "profile/tree.h"
#include "views/summary/parts.h"

enum { MOST_PATHS = 5, DEEPEST_FORK = 6, NAME_WIDTH = 36 };

static const double LEAST_PERCENT = 1, LEAST_FORK_PERCENT = 2;

#define GAP "..."
#define CALLS " > "

/* Where a stack ends for a path: inlined code at its leaf is part of the function that holds it.
 * Returns the index of that function. */
static size_t trim_inlines(const struct profile *profile, frame_list *stack) {
    size_t real = stack->count - 1, own = 0;
    for (; real && profile_flags_of(profile, stack->items[real]) & FRAME_INLINE; real--)
        if (!own && profile_flags_of(profile, stack->items[real]) & FRAME_OWN)
            own = real;
    if (own && !(profile_flags_of(profile, stack->items[real]) & FRAME_OWN))
        real = own;
    stack->count = real + 1;
    return real;
}

/* V8 passes every call to its own library through one of these, which say nothing of the call. */
static bool is_trampoline(const struct profile *profile, uint32_t frame) {
    const char *label = profile->frames.items[frame].key.label;
    return text_starts_with(label, "Builtin") &&
           (strstr(label, "CEntry") || strstr(label, "Trampoline"));
}

/* Leaves the program's frames and the first of each run of others, and then adds the leaf. */
static bool shorten(void *unused, struct profile *profile, frame_list *stack) {
    (void)unused;
    uint32_t *frames = stack->items, leaf = frames[trim_inlines(profile, stack)];
    size_t first = 0;
    while (first < stack->count && !(profile_flags_of(profile, frames[first]) & FRAME_OWN))
        first++;
    if (first == stack->count)
        return vec_push(stack, leaf);
    size_t kept = profile_flags_of(profile, frames[0]) & FRAME_MARK ? 1 : 0, run = 0;
    for (size_t i = first; i < stack->count; i++) {
        bool is_own = profile_flags_of(profile, frames[i]) & FRAME_OWN;
        if (!is_own && !run && i + 1 < stack->count && is_trampoline(profile, frames[i]))
            continue;
        struct profile_frame gap = {{GAP, .flags = FRAME_MARK}};
        if (is_own && run > 1 && (frames[kept++] = profile_add_frame(profile, gap)) == NO_ID)
            return false;
        run = is_own ? 0 : run + 1;
        if (run <= 1)
            frames[kept++] = frames[i];
    }
    stack->count = kept;
    return vec_push(stack, leaf);
}

static bool drop_leaf(void *unused, struct profile *profile, frame_list *stack) {
    (void)unused, (void)profile;
    stack->count--;
    return true;
}

struct path {
    uint32_t node, depth; /* in the inverted tree, so the node is its outermost frame */
    uint64_t at_start;    /* its weight before lighter branches left it */
};

struct finder {
    struct page *page;
    struct profile with_leaves, paths;
    struct call_tree tree;
    VEC(struct path) open;
};

static void finder_free(struct finder *finder) {
    profile_free(&finder->with_leaves);
    profile_free(&finder->paths);
    tree_free(&finder->tree);
    vec_free(&finder->open);
}

static uint64_t weight_of(const struct finder *finder, uint32_t node) {
    return finder->tree.totals[node].costs[NEW];
}

static bool is_own(const struct finder *finder, uint32_t node) {
    return profile_flags_of(&finder->paths, finder->tree.nodes.items[node].frame) & FRAME_OWN;
}

static bool lacks_own_code(const struct finder *finder, struct path path) {
    const struct tree_node *nodes = finder->tree.nodes.items;
    if (path.depth != 1 || is_own(finder, path.node))
        return path.depth == 0;
    for (uint32_t caller = nodes[path.node].first_child; caller;
         caller = nodes[caller].next_sibling)
        if (is_own(finder, caller))
            return true;
    return false;
}

static bool should_grow(const struct finder *finder, struct path path) {
    const struct tree_node *node = &finder->tree.nodes.items[path.node];
    uint64_t heaviest = node->first_child ? weight_of(finder, node->first_child) : 0;
    if (lacks_own_code(finder, path) || heaviest == weight_of(finder, path.node))
        return true;
    return path.depth < DEEPEST_FORK && heaviest > node->self && heaviest >= path.at_start / 3 &&
           page_reaches(finder->page, heaviest, LEAST_FORK_PERCENT);
}

static bool grow(struct finder *finder, struct path path) {
    const struct tree_node *nodes = finder->tree.nodes.items;
    uint32_t first = nodes[path.node].first_child;
    bool goes_on = !lacks_own_code(finder, path);
    for (uint32_t caller = first;
         caller && page_reaches(finder->page, weight_of(finder, caller), LEAST_PERCENT);
         caller = nodes[caller].next_sibling) {
        uint64_t at_start = goes_on && caller == first ? path.at_start : weight_of(finder, caller);
        if (!vec_push(&finder->open, (struct path){caller, path.depth + 1, at_start}))
            return false;
    }
    return true;
}

static struct path take_heaviest(struct finder *finder) {
    struct path *best = finder->open.items;
    vec_each (path, &finder->open)
        if (weight_of(finder, path->node) > weight_of(finder, best->node))
            best = path;
    struct path taken = *best;
    *best = finder->open.items[--finder->open.count];
    return taken;
}

/* `nodes` are the path's, innermost first. Gives the function in which most of its samples lie, as
 * " ... memcpy (12.3%)", or "" if the path ends in that one, or it is small. */
static const char *describe_leaf(struct finder *finder, const uint32_t *nodes, size_t depth) {
    const struct profile *profile = &finder->with_leaves;
    struct page *page = finder->page;
    AUTO_FREE uint64_t *weights = calloc(profile->frames.count, sizeof *weights);
    if (!weights)
        return page_checked(page, NULL);
    uint32_t best = 0;
    vec_each (row, &profile->rows) {
        struct node_key leaf = profile->nodes.items[row->key.node].key;
        size_t same = 0;
        for (uint32_t node = leaf.parent; node != NO_ID && same < depth &&
                                          text_equal(profile_frame_of(profile, node)->label,
                                                     tree_name(&finder->tree, nodes[same]));
             node = profile->nodes.items[node].key.parent)
            same++;
        if (same == depth && (weights[leaf.frame] += row->weight) > weights[best])
            best = leaf.frame;
    }
    const char *label = profile->frames.items[best].key.label;
    if (text_equal(label, tree_name(&finder->tree, nodes[0])) ||
        !page_reaches(page, weights[best], LEAST_PERCENT))
        return "";
    return page_format(page, " " GAP " %s (%s)", page_fit(page, label, page->width / 4),
                       page_share(page, weights[best]));
}

/* The inner frames matter most, and the leaf's note comes before all but the program's own one. */
static bool write_path(struct finder *finder, struct path path) {
    struct page *page = finder->page;
    const struct call_tree *tree = &finder->tree;
    AUTO_FREE uint32_t *nodes = calloc(path.depth, sizeof *nodes);
    if (!nodes)
        return false;
    for (uint32_t node = path.node, i = path.depth; i--; node = tree->nodes.items[node].key.parent)
        nodes[i] = node;
    const char *leaf = describe_leaf(finder, nodes, path.depth), *text = "";
    size_t room = page->width - SHARE_WIDTH - strlen("  " GAP CALLS), shown = 0;
    size_t name_width = MIN(NAME_WIDTH, (room - strlen(CALLS)) / 2);
    size_t needed = is_own(finder, nodes[0]) ? 1 : 2;
    for (; shown < path.depth; shown++) {
        const char *longer =
            page_format(page, "%s%s%s", page_fit(page, tree_name(tree, nodes[shown]), name_width),
                        shown ? CALLS : "", text);
        if (shown < needed && plain_width(longer) + plain_width(leaf) > room)
            leaf = "";
        if (plain_width(longer) + plain_width(leaf) > room)
            break;
        text = longer;
    }
    bool has_callers = shown < path.depth || tree->nodes.items[path.node].first_child;
    page_write_share(page, weight_of(finder, path.node), SHARE_WIDTH);
    out_format(&page->out, "  %s%s%s\n",
               has_callers && !text_starts_with(text, GAP CALLS) ? GAP CALLS : "", text, leaf);
    return true;
}

bool write_paths(struct page *page, const struct profile *profile) {
    CLEANUP(finder_free) struct finder finder = {page, .tree = {&finder.paths, .inverted = true}};
    struct profile *stacks = &finder.with_leaves;
    if (!profile_merge(stacks, profile, &(struct transform){.edit_frame = without_lines}) ||
        !profile_fold_recursion(stacks) ||
        !profile_transform(stacks, &(struct transform){.edit_stack = shorten}) ||
        !profile_merge(&finder.paths, stacks, &(struct transform){.edit_stack = drop_leaf}) ||
        !tree_build(&finder.tree) || !tree_add_up(&finder.tree) || !tree_link(&finder.tree) ||
        !grow(&finder, (struct path){TREE_ROOT}))
        return false;
    for (size_t written = 0; written < MOST_PATHS && finder.open.count;) {
        struct path path = take_heaviest(&finder);
        bool grows = should_grow(&finder, path);
        if (!grows && !written++)
            page_write_title(page, "Hot paths");
        if (!(grows ? grow : write_path)(&finder, path))
            return false;
    }
    return true;
}
