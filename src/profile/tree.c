#include "profile/tree.h"

#include "base/pages.h"

/* The tree's node that a node of the profile last became, and under which thread's. */
struct known_node {
    uint32_t thread, node;
};

struct builder {
    struct call_tree *tree;
    uint32_t *name_ids; /* plus one, by the profile's string */
    struct known_node *known;
    VEC(uint32_t) path;
    struct out text;
};

static void builder_free(struct builder *builder) {
    free(builder->name_ids);
    free(builder->known);
    vec_free(&builder->path);
    out_free(&builder->text);
}

static uint32_t add_name(struct builder *builder, const char *name) {
    struct call_tree *tree = builder->tree;
    if (tree->rename) {
        builder->text.size = 0;
        tree->rename(name, &builder->text);
        name = out_string(&builder->text);
    }
    name = name ? pool_text(&tree->pool, name) : NULL;
    if (!name || (pool_id(name) == tree->names.count && !vec_push(&tree->names, name)))
        return NO_ID;
    return pool_id(name);
}

/* NO_ID when memory runs out, or has before. */
static uint32_t node_under(struct builder *builder, uint32_t parent, const char *name,
                           uint32_t frame) {
    uint32_t *name_id = &builder->name_ids[pool_id(name)];
    if (!*name_id)
        *name_id = add_name(builder, name) + 1;
    if (!*name_id || parent == NO_ID)
        return NO_ID;
    struct call_tree *tree = builder->tree;
    size_t count = tree->nodes.count;
    struct tree_key key = {parent, *name_id - 1};
    uint32_t node = table_intern_child(&tree->nodes, &key);
    if (node == count)
        tree->nodes.items[node].frame = frame;
    return node;
}

static uint32_t call_under(struct builder *builder, uint32_t parent, uint32_t stack) {
    const struct profile *profile = builder->tree->profile;
    uint32_t frame = profile->nodes.items[stack].key.frame;
    return node_under(builder, parent, profile->frames.items[frame].key.label, frame);
}

static uint32_t add_downwards(struct builder *builder, uint32_t thread, uint32_t stack) {
    const struct profile *profile = builder->tree->profile;
    struct known_node *known = builder->known;
    for (; stack != NO_ID && !(known[stack].node && known[stack].thread == thread);
         stack = profile->nodes.items[stack].key.parent)
        if (!vec_push(&builder->path, stack))
            return NO_ID;
    uint32_t node = stack == NO_ID ? thread : known[stack].node;
    while (builder->path.count) {
        stack = builder->path.items[--builder->path.count];
        node = call_under(builder, node, stack);
        known[stack] = (struct known_node){thread, node};
    }
    return node;
}

static uint32_t add_upwards(struct builder *builder, uint32_t node, uint32_t stack) {
    for (; stack != NO_ID; stack = builder->tree->profile->nodes.items[stack].key.parent)
        node = call_under(builder, node, stack);
    return node;
}

static bool add_row(struct builder *builder, const struct profile_row *row) {
    struct call_tree *tree = builder->tree;
    const char *comm = tree->by_thread ? profile_context_of(tree->profile, row)->comm : NULL;
    uint32_t top = comm ? node_under(builder, TREE_ROOT, comm, NO_ID) : TREE_ROOT;
    uint32_t node = (tree->inverted ? add_upwards : add_downwards)(builder, top, row->key.node);
    if (node == NO_ID)
        return false;
    tree->nodes.items[node].self += row->weight;
    tree->nodes.items[node].has_rows = true;
    return vec_push(&tree->row_nodes, node);
}

bool tree_build(struct call_tree *tree) {
    const struct profile *profile = tree->profile;
    CLEANUP(builder_free)
    struct builder builder = {
        tree,
        calloc(profile->strings.count + 1, sizeof(uint32_t)),
        calloc_present(profile->nodes.count + 1, sizeof(struct known_node)),
        .text = out_to_memory(),
    };
    struct tree_key root = {NO_ID, NO_ID};
    if (!builder.name_ids || !builder.known || table_intern_child(&tree->nodes, &root) == NO_ID)
        return false;
    tree->nodes.items[TREE_ROOT].frame = NO_ID;
    vec_each (row, &profile->rows)
        if (!add_row(&builder, row))
            return false;
    return true;
}

bool tree_add_up(struct call_tree *tree) {
    struct tree_totals *totals = tree->totals = calloc(tree->nodes.count, sizeof *totals);
    if (!totals)
        return false;
    for (size_t i = 0; i < tree->row_nodes.count; i++) {
        const struct profile_row *row = &tree->profile->rows.items[i];
        enum side side = tree->has_sides ? profile_context_of(tree->profile, row)->event : NEW;
        totals[tree->row_nodes.items[i]].costs[side] += row->weight;
        totals[tree->row_nodes.items[i]].samples += row->samples;
    }
    for (size_t i = tree->nodes.count - 1; i > TREE_ROOT; i--) {
        struct tree_totals *parent = &totals[tree->nodes.items[i].key.parent];
        parent->costs[OLD] += totals[i].costs[OLD];
        parent->costs[NEW] += totals[i].costs[NEW];
        parent->samples += totals[i].samples;
    }
    return true;
}

static void put_first(struct tree_node *nodes, uint32_t node) {
    nodes[node].next_sibling = nodes[nodes[node].key.parent].first_child;
    nodes[nodes[node].key.parent].first_child = node;
}

static int compare_names(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* There are far fewer names than nodes, so it sorts those, and goes through them backwards. */
static bool link_by_name(struct call_tree *tree) {
    struct tree_node *nodes = tree->nodes.items;
    AUTO_VEC VEC(const char *) sorted = {0};
    AUTO_FREE uint32_t *first_of_name = calloc(tree->names.count + 1, sizeof(uint32_t));
    if (!first_of_name || !vec_append(&sorted, tree->names.items, tree->names.count))
        return false;
    vec_sort(&sorted, compare_names);
    for (uint32_t i = TREE_ROOT + 1; i < tree->nodes.count; i++) {
        nodes[i].next_sibling = first_of_name[nodes[i].key.name];
        first_of_name[nodes[i].key.name] = i;
    }
    while (sorted.count) {
        for (uint32_t i = first_of_name[pool_id(sorted.items[--sorted.count])], next; i; i = next) {
            next = nodes[i].next_sibling;
            put_first(nodes, i);
        }
    }
    return true;
}

struct weighed_node {
    uint64_t cost;
    uint32_t node;
};

static int lightest_first(const void *left, const void *right) {
    const struct weighed_node *a = left, *b = right;
    return a->cost != b->cost ? COMPARE(a->cost, b->cost) : COMPARE(b->node, a->node);
}

static bool link_by_cost(struct call_tree *tree) {
    AUTO_VEC VEC(struct weighed_node) sorted = {0};
    for (uint32_t i = TREE_ROOT + 1; i < tree->nodes.count; i++)
        if (!vec_push(&sorted, (struct weighed_node){tree->totals[i].costs[NEW], i}))
            return false;
    vec_sort(&sorted, lightest_first);
    vec_each (item, &sorted)
        put_first(tree->nodes.items, item->node);
    return true;
}

bool tree_link(struct call_tree *tree) {
    return tree->totals ? link_by_cost(tree) : link_by_name(tree);
}

void tree_free(struct call_tree *tree) {
    table_free(&tree->nodes);
    vec_free(&tree->row_nodes);
    vec_free(&tree->names);
    pool_free(&tree->pool);
    free(tree->totals);
    tree->totals = NULL;
}
