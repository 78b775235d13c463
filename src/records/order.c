#include "records/order.h"

bool order_add(struct order *order, uint64_t time, const void *item, uint64_t tag) {
    if (!vec_reserve(&order->spare, order->entries.count + 1) ||
        !vec_push(&order->entries, (struct order_entry){time, item, tag}))
        return false;
    order->newest = MAX(order->newest, time);
    return true;
}

static size_t end_of_run(const struct order_entry *entries, size_t at, size_t count) {
    if (at == count)
        return count;
    do
        at++;
    while (at < count && entries[at - 1].time <= entries[at].time);
    return at;
}

static void merge(const struct order_entry *left, const struct order_entry *middle,
                  const struct order_entry *end, struct order_entry *merged) {
    const struct order_entry *right = middle;
    while (left < middle && right < end)
        *merged++ = right->time < left->time ? *right++ : *left++;
    memcpy(merged, left, (middle - left) * sizeof *left);
    memcpy(merged + (middle - left), right, (end - right) * sizeof *right);
}

/* Halves the number of runs. */
static void merge_pairs(const struct order_entry *entries, size_t count,
                        struct order_entry *merged) {
    for (size_t start = 0; start < count;) {
        size_t middle = end_of_run(entries, start, count);
        size_t end = end_of_run(entries, middle, count);
        merge(entries + start, entries + middle, entries + end, merged + start);
        start = end;
    }
}

static void sort(struct order_entry *entries, size_t count, struct order_entry *spare) {
    struct order_entry *from = entries, *to = spare;
    while (end_of_run(from, 0, count) < count) {
        merge_pairs(from, count, to);
        struct order_entry *merged = to;
        to = from;
        from = merged;
    }
    if (from != entries)
        memcpy(entries, from, count * sizeof *entries);
}

static void forget_taken(struct order *order) {
    struct order_entry *entries = order->entries.items;
    order->entries.count -= order->next;
    order->released -= order->next;
    memmove(entries, entries + order->next, order->entries.count * sizeof *entries);
    order->next = 0;
}

void order_release(struct order *order, uint64_t time) {
    if (order->next)
        forget_taken(order);
    struct order_entry *entries = order->entries.items;
    size_t count = order->entries.count;
    if (order->released == count)
        return;
    sort(entries + order->released, count - order->released, order->spare.items);
    while (order->released < count && entries[order->released].time <= time)
        order->released++;
}

void order_end_round(struct order *order) {
    order_release(order, order->newest_of_last_round);
    order->newest_of_last_round = order->newest;
}

void order_free(struct order *order) {
    free(order->entries.items);
    free(order->spare.items);
    *order = (struct order){0};
}
