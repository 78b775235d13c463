/* A feature's content as a tree of nodes: from its bytes, and back. */
#pragma once

#include "base/arena.h"
#include "perfdata/feature_layouts.h"
#include "perfdata/format.h"

/* The tree lies in `arena`, and may point into `bytes`. Returns -EBADMSG or -ENOMEM on failure. */
int nodes_decode(const struct member *members, struct cursor bytes, uint64_t cpu_count,
                 struct arena *arena, const perch_node **root);

/* Returns false if the tree does not have the layout's shape. */
bool nodes_encode(const struct member *members, const perch_node *root, struct out *out);

/* The value of a struct's numeric member, or 0. */
uint64_t member_number(const perch_node *node, const char *name);
