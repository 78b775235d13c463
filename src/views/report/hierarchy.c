/* A table's rows nested by their keys: each value of the first, under it those of the second... */
#include "base/text.h"
#include "views/report/table.h"

/* Neighbours in the ranking's order that agree in the keys up to a level. */
struct group {
    struct level_row row;
    size_t first, end;
};

static int heaviest_first(const void *left, const void *right) {
    const struct group *a = left, *b = right;
    return a->row.self != b->row.self ? COMPARE(b->row.self, a->row.self)
                                      : COMPARE(a->first, b->first);
}

static bool add_level(const struct report_table *table, size_t level, size_t first, size_t end,
                      level_rows *rows) {
    const struct ranking *ranking = &table->ranking;
    AUTO_VEC VEC(struct group) groups = {0};
    for (size_t i = first; i < end; i++) {
        const struct entry *entry = ranking->order.items[i];
        bool is_new =
            i == first || !text_equal(ranking_cell(ranking, entry, level),
                                      ranking_cell(ranking, ranking->order.items[i - 1], level));
        if (is_new && !vec_push(&groups, (struct group){{entry, level}, i}))
            return false;
        struct group *group = vec_last(&groups);
        group->row.self += entry->self;
        group->row.samples += entry->samples;
        group->end = i + 1;
    }
    vec_sort(&groups, heaviest_first);
    vec_each (group, &groups) {
        if (percent_of_event(ranking->profile, group->row.entry->event, group->row.self) <
            table->options->percent_limit)
            continue;
        if (!vec_push(rows, group->row) ||
            (level + 1 < ranking->keys->count &&
             !add_level(table, level + 1, group->first, group->end, rows)))
            return false;
    }
    return true;
}

bool report_nest_rows(struct report_table *table, level_rows *rows) {
    struct columns by_keys = {0};
    for (; by_keys.count < table->ranking.keys->count; by_keys.count++)
        by_keys.items[by_keys.count] = (struct column){COLUMN_KEY, by_keys.count};
    columns_sort(&by_keys, &table->ranking);
    return add_level(table, 0, 0, table->ranking.order.count, rows);
}
