/* Folded stacks: "thread;root;...;leaf WEIGHT", sorted, with one line for each distinct text. */
#include "base/error.h"
#include "base/escape.h"
#include "export/formats.h"
#include "profile/tree.h"

static void clean_name(const char *name, struct out *text) {
    while (*name) {
        size_t length = strcspn(name, ";\r\n");
        escape_plain(text, name, length);
        name += length;
        if (*name)
            out_char(text, *name++ == ';' ? ':' : ' ');
    }
}

static bool write_lines(const struct call_tree *tree, struct out *out) {
    const struct tree_node *nodes = tree->nodes.items;
    AUTO_OUT struct out prefix = out_to_memory();
    for (uint32_t at = nodes[TREE_ROOT].first_child; at;) {
        out_bytes(&prefix, tree_name(tree, at), pool_length(tree_name(tree, at)));
        out_char(&prefix, ';');
        if (prefix.status < 0)
            return false;
        if (nodes[at].has_rows) {
            out_bytes(out, prefix.bytes, prefix.size - 1);
            out_char(out, ' ');
            out_decimal(out, nodes[at].self);
            out_char(out, '\n');
        }
        uint32_t next = nodes[at].first_child;
        for (; !next && at; at = nodes[at].key.parent) {
            prefix.size -= pool_length(tree_name(tree, at)) + 1;
            next = nodes[at].next_sibling;
        }
        at = next;
    }
    return true;
}

int export_folded(const perch_input *input, const perch_export_options *options, struct out *out,
                  perch_error *error) {
    (void)options;
    AUTO_PROFILE struct profile profile = {0};
    int status = profile_load(input, 0, &profile, error);
    if (status < 0)
        return status;
    AUTO_TREE struct call_tree tree = {&profile, .by_thread = true, .rename = clean_name};
    return tree_build(&tree) && tree_link(&tree) && write_lines(&tree, out) ? 0
                                                                            : fail_memory(error);
}
