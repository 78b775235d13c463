#include "views/report/columns.h"

#include "base/error.h"
#include "base/text.h"

static const char *const COST_NAMES[COLUMN_KEY] = {"overhead", "overhead_children", "sample",
                                                   "period"};

bool columns_have(const struct columns *columns, enum column_kind kind) {
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i].kind == kind)
            return true;
    return false;
}

static void add_cost(struct columns *columns, enum column_kind kind) {
    if (!columns_have(columns, kind))
        columns->items[columns->count++] = (struct column){kind};
}

static bool has_key(const struct keys *keys, const struct key *wanted) {
    for (const struct key *key = keys->items; key < keys->items + keys->count; key++)
        if (key->kind == wanted->kind && (key->heading || text_equal(key->name, wanted->name)))
            return true;
    return false;
}

static int add_keys(const char *list, bool only_new, struct columns *columns, struct keys *keys,
                    perch_error *error) {
    struct keys added;
    int status = keys_parse(list, &added, error);
    for (size_t i = 0; status == 0 && i < added.count; i++) {
        if (only_new && has_key(keys, &added.items[i]))
            continue;
        if (keys->count == MAX_KEYS)
            return fail(error, PERCH_TOO_LARGE, "there may be %d sort keys at most", MAX_KEYS);
        columns->items[columns->count++] = (struct column){COLUMN_KEY, keys->count};
        keys->items[keys->count++] = added.items[i];
    }
    return status;
}

static int add_field(struct span field, struct columns *columns, struct keys *keys,
                     perch_error *error) {
    for (enum column_kind kind = 0; kind < COLUMN_KEY; kind++) {
        if (span_equals(field, COST_NAMES[kind])) {
            add_cost(columns, kind);
            return 0;
        }
    }
    AUTO_FREE char *name = strndup(field.start, field.length);
    int status = name ? add_keys(name, true, columns, keys, error) : fail_memory(error);
    return status < 0
               ? fail_within(error, status,
                             "a field is overhead, overhead_children, sample, period or a sort key")
               : 0;
}

int columns_parse(const perch_report_options *options, struct columns *columns, struct keys *keys,
                  perch_error *error) {
    *columns = (struct columns){0};
    *keys = (struct keys){.by_latency = options->by_latency};
    const char *fields = options->fields ? options->fields : "overhead_children,overhead";
    for (struct span field; text_next_item(&fields, ',', &field);) {
        int status = add_field(field, columns, keys, error);
        if (status < 0)
            return status;
    }
    if (options->show_samples)
        add_cost(columns, COLUMN_SAMPLES);
    if (keys->count && !options->sort)
        return 0;
    int status = add_keys(options->sort ? options->sort : "comm,dso,sym", options->fields, columns,
                          keys, error);
    /* A wait goes by its reason and by the function that asked for it. */
    if (status == 0 && !options->fields && keys_have(keys, KEY_WAIT, KEY_WAIT) &&
        !keys_have(keys, KEY_WAKER, KEY_LINE))
        status = add_keys("sym", true, columns, keys, error);
    return status;
}

struct order {
    const struct columns *columns;
    const struct ranking *ranking;
};

static int compare_in(const struct ranking *ranking, struct column column, const struct entry *a,
                      const struct entry *b) {
    switch (column.kind) {
    case COLUMN_KEY:
        return strcmp(ranking_cell(ranking, a, column.key), ranking_cell(ranking, b, column.key));
    case COLUMN_TOTAL:
        return COMPARE(b->total, a->total);
    case COLUMN_SAMPLES:
        return COMPARE(b->samples, a->samples);
    default:
        return COMPARE(b->self, a->self);
    }
}

static int compare_rows(const void *left, const void *right, void *context) {
    const struct order *by = context;
    const struct entry *a = *(const struct entry *const *)left,
                       *b = *(const struct entry *const *)right;
    int order = 0;
    for (size_t i = 0; !order && i < by->columns->count; i++)
        order = compare_in(by->ranking, by->columns->items[i], a, b);
    return order;
}

void columns_sort(const struct columns *columns, struct ranking *ranking) {
    if (ranking->order.count)
        qsort_r(ranking->order.items, ranking->order.count, sizeof *ranking->order.items,
                compare_rows, &(struct order){columns, ranking});
}
