#include "views/annotate/arrows.h"

#include "base/table.h"

enum stroke { UP = 1, DOWN = 2, LEFT = 4, RIGHT = 8 };

static const char *const GLYPHS[] = {
    [0] = " ",
    [UP | DOWN] = "│",
    [LEFT | RIGHT] = "─",
    [DOWN | RIGHT] = "┌",
    [UP | RIGHT] = "└",
    [UP | DOWN | RIGHT] = "├",
    [DOWN | LEFT | RIGHT] = "┬",
    [UP | LEFT | RIGHT] = "┴",
    [UP | DOWN | LEFT | RIGHT] = "┼",
};

struct arrow_row {
    uint8_t lanes[MAX_LANES]; /* strokes; the first is next to the code */
    bool has_head;
};

/* All the jumps to one instruction share an arrow. */
struct arrow {
    uint32_t key; /* their target */
    uint32_t first, last;
    bool is_hot;
};

static int most_telling_first(const void *left, const void *right) {
    const struct arrow *a = left, *b = right;
    if (a->is_hot != b->is_hot)
        return COMPARE(b->is_hot, a->is_hot);
    if (a->last - a->first != b->last - b->first)
        return COMPARE(a->last - a->first, b->last - b->first);
    return COMPARE(a->key, b->key);
}

static bool is_free(const struct arrows *arrows, const struct arrow *arrow, unsigned lane) {
    for (uint32_t i = arrow->first; i <= arrow->last; i++)
        if (arrows->rows[i].lanes[lane] & (UP | DOWN))
            return false;
    return true;
}

static void draw(struct arrows *arrows, const struct body *body, const struct arrow *arrow,
                 unsigned lane) {
    for (uint32_t i = arrow->first; i <= arrow->last; i++) {
        uint8_t *lanes = arrows->rows[i].lanes;
        lanes[lane] |= (i > arrow->first ? UP : 0) | (i < arrow->last ? DOWN : 0);
        if (i != arrow->key && body->instructions.items[i].target != arrow->key)
            continue;
        lanes[lane] |= RIGHT;
        for (unsigned inner = 0; inner < lane; inner++)
            lanes[inner] |= LEFT | RIGHT;
    }
    arrows->rows[arrow->key].has_head = true;
    arrows->lane_count = MAX(arrows->lane_count, lane + 1);
}

/* A sample lands beside the instruction that took the time as often as on it. */
static bool is_near_samples(const struct body *body, uint32_t index) {
    enum { REACH = 2 };
    for (size_t i = index - MIN(index, REACH); i <= index + REACH; i++)
        if (i < body->instructions.count && body->instructions.items[i].total)
            return true;
    return false;
}

bool arrows_lay_out(struct arrows *arrows, const struct body *body) {
    TABLE(struct arrow) all = {0};
    bool ok = (arrows->rows = calloc(body->instructions.count + 1, sizeof *arrows->rows));
    for (uint32_t i = 0; ok && i < body->instructions.count; i++) {
        uint32_t target = body->instructions.items[i].target;
        if (target == NO_ID || target == i)
            continue;
        size_t known = all.count;
        uint32_t id = table_intern(&all, &target);
        if (!(ok = id != NO_ID))
            break;
        struct arrow *arrow = &all.items[id];
        arrow->first = id == known ? MIN(i, target) : arrow->first;
        arrow->last = MAX(i, target);
        arrow->is_hot |= is_near_samples(body, i) || is_near_samples(body, target);
    }
    vec_sort(&all, most_telling_first);
    vec_each (arrow, &all) {
        unsigned lane = 0;
        while (lane < MAX_LANES && !is_free(arrows, arrow, lane))
            lane++;
        if (lane < MAX_LANES)
            draw(arrows, body, arrow, lane);
    }
    table_free(&all);
    return ok;
}

void arrows_free(struct arrows *arrows) {
    free(arrows->rows);
}

void arrows_write(const struct arrows *arrows, size_t instruction, struct out *out) {
    const struct arrow_row *row = &arrows->rows[instruction];
    for (unsigned lane = arrows->lane_count; lane--;)
        out_text(out, GLYPHS[row->lanes[lane]]);
    out_text(out, row->has_head ? "►" : row->lanes[0] & RIGHT ? "─" : " ");
}

void arrows_write_above(const struct arrows *arrows, size_t instruction, struct out *out) {
    for (unsigned lane = arrows->lane_count; lane--;)
        out_text(out, GLYPHS[arrows->rows[instruction].lanes[lane] & UP ? UP | DOWN : 0]);
    out_char(out, ' ');
}
