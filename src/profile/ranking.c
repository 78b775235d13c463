#include "profile/ranking.h"

static const char *keep_cells(struct ranking *ranking, struct out *cells) {
    const char *text = out_string(cells);
    const char *pooled = text ? pool_intern(&ranking->cells, text, cells->size) : NULL;
    cells->size = 0;
    return pooled;
}

static bool make_cells(struct ranking *ranking) {
    const struct profile *profile = ranking->profile;
    AUTO_OUT struct out cells = out_to_memory();
    vec_each (context, &profile->contexts) {
        keys_write_context(ranking->keys, profile, &context->key, &cells);
        const char *pooled = keep_cells(ranking, &cells);
        if (!pooled || !vec_push(&ranking->context_cells, pooled))
            return false;
    }
    vec_each (frame, &profile->frames) {
        keys_write_frame(ranking->keys, &frame->key, &cells);
        const char *pooled = keep_cells(ranking, &cells);
        if (!pooled || !vec_push(&ranking->frame_cells, pooled))
            return false;
    }
    return true;
}

static struct entry_key key_of(const struct ranking *ranking, const struct profile_row *row,
                               uint32_t node) {
    uint32_t frame = ranking->profile->nodes.items[node].key.frame;
    if (!ranking->keys)
        return (struct entry_key){profile_context_of(ranking->profile, row)->event, frame};
    return (struct entry_key){pool_id(ranking->context_cells.items[row->key.context]),
                              pool_id(ranking->frame_cells.items[frame])};
}

uint32_t ranking_find(const struct ranking *ranking, const struct profile_row *row, uint32_t node) {
    struct entry_key key = key_of(ranking, row, node);
    return table_find(&ranking->entries, &key);
}

static uint32_t add_entry(struct ranking *ranking, const struct profile_row *row, uint32_t node) {
    const struct profile *profile = ranking->profile;
    struct entry_key key = key_of(ranking, row, node);
    size_t count = ranking->entries.count;
    uint32_t id = table_intern(&ranking->entries, &key);
    if (id == NO_ID)
        return NO_ID;
    struct entry *entry = &ranking->entries.items[id];
    if (id == count) {
        entry->frame = profile->nodes.items[node].key.frame;
        if (ranking->keys) {
            entry->context_cells = ranking->context_cells.items[row->key.context];
            entry->frame_cells = ranking->frame_cells.items[entry->frame];
        }
        entry->event =
            ranking->event == NO_ID ? profile_context_of(profile, row)->event : ranking->event;
        entry->flags = UINT32_MAX;
    }
    entry->flags &= profile_frame_of(profile, node)->flags;
    return id;
}

static bool add_row(struct ranking *ranking, const struct profile_row *row) {
    const struct profile *profile = ranking->profile;
    uint32_t mark = (uint32_t)(row - profile->rows.items) + 1;
    for (uint32_t node = row->key.node; node != NO_ID;
         node = ranking->has_totals ? profile->nodes.items[node].key.parent : NO_ID) {
        bool is_leaf = node == row->key.node;
        if (!is_leaf && !ranking->counts_marks &&
            profile_frame_of(profile, node)->flags & FRAME_MARK)
            continue;
        uint32_t id = add_entry(ranking, row, node);
        if (id == NO_ID)
            return false;
        struct entry *entry = &ranking->entries.items[id];
        entry->samples += is_leaf ? row->samples : 0;
        entry->self += is_leaf ? row->weight : 0;
        entry->total += entry->last_row == mark ? 0 : row->weight;
        entry->last_row = mark;
    }
    return true;
}

static bool add_counter_row(struct ranking *ranking, const struct profile_row *row,
                            uint32_t event) {
    struct entry_counter_key key = {add_entry(ranking, row, row->key.node), event};
    uint32_t id = key.entry == NO_ID ? NO_ID : table_intern(&ranking->counters, &key);
    if (id != NO_ID)
        ranking->counters.items[id].self += row->weight;
    return id != NO_ID;
}

static int compare_cells(const char *a, const char *b) {
    int order = memcmp(a, b, MIN(pool_length(a), pool_length(b)));
    return order ? order : COMPARE(pool_length(a), pool_length(b));
}

static int compare_by_self(const void *left, const void *right) {
    const struct entry *a = *(const struct entry *const *)left,
                       *b = *(const struct entry *const *)right;
    if (a->event != b->event)
        return COMPARE(a->event, b->event);
    if (a->self != b->self)
        return COMPARE(b->self, a->self);
    if (a->total != b->total)
        return COMPARE(b->total, a->total);
    if (!a->frame_cells)
        return COMPARE(a->frame, b->frame);
    int order = compare_cells(a->context_cells, b->context_cells);
    return order ? order : compare_cells(a->frame_cells, b->frame_cells);
}

static int compare_by_total(const void *left, const void *right) {
    const struct entry *a = *(const struct entry *const *)left,
                       *b = *(const struct entry *const *)right;
    if (a->event != b->event || a->total == b->total)
        return compare_by_self(left, right);
    return COMPARE(b->total, a->total);
}

static void find_longest(struct ranking *ranking) {
    vec_each (tick, &ranking->profile->timeline) {
        const struct profile_row *row = &ranking->profile->rows.items[tick->row];
        if (!ranking_has_row(ranking, row))
            continue;
        struct entry *entry = &ranking->entries.items[ranking_find(ranking, row, row->key.node)];
        entry->longest = MAX(entry->longest, tick->weight);
    }
}

bool ranking_build(struct ranking *ranking, bool by_total) {
    if (ranking->keys && !make_cells(ranking))
        return false;
    vec_each (row, &ranking->profile->rows) {
        uint32_t event = profile_context_of(ranking->profile, row)->event;
        if (ranking_has_row(ranking, row) && !add_row(ranking, row))
            return false;
        if (ranking_has_counter(ranking, event) && !add_counter_row(ranking, row, event))
            return false;
    }
    if (ranking->has_longest)
        find_longest(ranking);
    vec_each (entry, &ranking->entries)
        if (!vec_push(&ranking->order, entry))
            return false;
    vec_sort(&ranking->order, by_total ? compare_by_total : compare_by_self);
    return true;
}

void ranking_free(struct ranking *ranking) {
    table_free(&ranking->entries);
    table_free(&ranking->counters);
    vec_free(&ranking->order);
    vec_free(&ranking->context_cells);
    vec_free(&ranking->frame_cells);
    pool_free(&ranking->cells);
}

bool ranking_has_row(const struct ranking *ranking, const struct profile_row *row) {
    return ranking->event == NO_ID ||
           ranking->event == profile_context_of(ranking->profile, row)->event;
}

static int heaviest_first(const void *left, const void *right) {
    const struct neighbour *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->entry, b->entry);
}

struct neighbour_sum {
    uint64_t weight;
    const struct profile_row *last_row;
};

static void add_calls(const struct ranking *ranking, const struct profile_row *row,
                      const struct entry *entry, bool callees, struct neighbour_sum *sums) {
    const struct profile_node *nodes = ranking->profile->nodes.items;
    for (uint32_t callee = row->key.node, caller; (caller = nodes[callee].key.parent) != NO_ID;
         callee = caller) {
        struct entry_key own = key_of(ranking, row, callees ? caller : callee);
        if (own.frame != entry->key.frame || own.context != entry->key.context)
            continue;
        uint32_t other = ranking_find(ranking, row, callees ? callee : caller);
        if (other != NO_ID && sums[other].last_row != row)
            sums[other] = (struct neighbour_sum){sums[other].weight + row->weight, row};
    }
}

bool ranking_neighbours(const struct ranking *ranking, const struct entry *entry, bool callees,
                        neighbour_list *list) {
    AUTO_FREE struct neighbour_sum *sums = calloc(ranking->entries.count, sizeof *sums);
    if (!sums)
        return false;
    vec_each (row, &ranking->profile->rows)
        if (ranking_has_row(ranking, row))
            add_calls(ranking, row, entry, callees, sums);
    list->count = 0;
    for (uint32_t id = 0; id < ranking->entries.count; id++)
        if (sums[id].last_row && !vec_push(list, (struct neighbour){id, sums[id].weight}))
            return false;
    vec_sort(list, heaviest_first);
    return true;
}

bool ranking_has_counter(const struct ranking *ranking, uint32_t event) {
    const struct profile_event *events = ranking->profile->events.items;
    return ranking->event != NO_ID && event != ranking->event &&
           events[event].leader == events[ranking->event].name;
}

uint64_t ranking_counter(const struct ranking *ranking, const struct entry *entry, uint32_t event) {
    struct entry_counter_key key = {(uint32_t)(entry - ranking->entries.items), event};
    uint32_t id = table_find(&ranking->counters, &key);
    return id == NO_ID ? 0 : ranking->counters.items[id].self;
}

const char *ranking_cell(const struct ranking *ranking, const struct entry *entry, size_t key) {
    const struct key *keys = ranking->keys->items;
    bool of_frame = is_frame_key(&keys[key]);
    const char *cell = of_frame ? entry->frame_cells : entry->context_cells;
    for (size_t i = 0; i < key; i++)
        if (is_frame_key(&keys[i]) == of_frame)
            cell += strlen(cell) + 1;
    return cell;
}
