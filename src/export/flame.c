#include "export/flame.h"

enum { ROOT = 0 };

static uint32_t box_under(struct flame *flame, uint32_t parent, const char *label,
                          enum code_kind kind) {
    struct flame_key key = {parent, pool_id(label)};
    uint32_t id = parent == NO_ID ? NO_ID : table_intern(&flame->boxes, &key);
    if (id != NO_ID && !flame->boxes.items[id].label)
        flame->boxes.items[id] =
            (struct flame_box){key, label, kind, flame->boxes.items[parent].depth + 1};
    return id;
}

static bool add_rows(struct flame *flame, const struct picture *picture) {
    const struct profile *profile = picture->profile;
    AUTO_VEC VEC(const struct frame_key *) stack = {0};
    vec_each (row, &profile->rows) {
        for (uint32_t node = row->key.node; node != NO_ID;
             node = profile->nodes.items[node].key.parent)
            if (!vec_push(&stack, profile_frame_of(profile, node)))
                return false;
        const struct context_key *context = profile_context_of(profile, row);
        uint32_t id = context->comm ? box_under(flame, ROOT, context->comm, CODE_THREAD) : ROOT;
        while (stack.count) {
            const struct frame_key *frame = stack.items[--stack.count];
            id = box_under(flame, id, frame->label, code_kind_of(frame));
        }
        if (id == NO_ID)
            return false;
        enum side side = picture->test ? context->event : NEW;
        flame->boxes.items[id].costs[side] += row->weight;
        flame->boxes.items[id].samples += row->samples;
    }
    return true;
}

static void add_to_parents(struct flame *flame) {
    struct flame_box *boxes = flame->boxes.items;
    for (size_t i = flame->boxes.count - 1; i > ROOT; i--) {
        struct flame_box *parent = &boxes[boxes[i].key.parent];
        parent->costs[OLD] += boxes[i].costs[OLD];
        parent->costs[NEW] += boxes[i].costs[NEW];
        parent->samples += boxes[i].samples;
    }
}

/* A parent is no lighter than its children and was made before them, so it comes first. */
static int compare_costs(const void *left, const void *right) {
    const struct flame_box *a = *(struct flame_box *const *)left,
                           *b = *(struct flame_box *const *)right;
    return a->costs[NEW] != b->costs[NEW] ? COMPARE(b->costs[NEW], a->costs[NEW]) : COMPARE(a, b);
}

static int compare_places(const void *left, const void *right) {
    const struct flame_box *a = *(struct flame_box *const *)left,
                           *b = *(struct flame_box *const *)right;
    return a->left != b->left ? COMPARE(a->left, b->left) : COMPARE(a->depth, b->depth);
}

bool flame_lay_out(struct flame *flame, const struct picture *picture, double least_share) {
    struct flame_key root = {NO_ID, NO_ID};
    if (table_intern(&flame->boxes, &root) == NO_ID)
        return false;
    flame->boxes.items[ROOT] = (struct flame_box){root, "all", CODE_THREAD};
    if (!add_rows(flame, picture))
        return false;
    add_to_parents(flame);

    double least_cost = least_share * (double)flame->boxes.items[ROOT].costs[NEW];
    vec_each (box, &flame->boxes)
        if ((double)box->costs[NEW] >= least_cost && !vec_push(&flame->shown, box))
            return false;
    vec_sort(&flame->shown, compare_costs);
    for (size_t i = ROOT + 1; i < flame->shown.count; i++) {
        struct flame_box *box = flame->shown.items[i];
        struct flame_box *parent = &flame->boxes.items[box->key.parent];
        box->left = box->next_left = parent->next_left;
        parent->next_left += box->costs[NEW];
        flame->depth = MAX(flame->depth, box->depth);
    }
    vec_sort(&flame->shown, compare_places);
    return true;
}

void flame_free(struct flame *flame) {
    table_free(&flame->boxes);
    vec_free(&flame->shown);
}
