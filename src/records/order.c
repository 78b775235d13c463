#include "records/order.h"

#include "base/sort.h"

bool order_add(struct order *order, uint64_t time, const void *item, uint64_t tag) {
    if (!vec_reserve(&order->spare, order->entries.count + 1) ||
        !vec_push(&order->entries, (struct order_entry){time, item, tag}))
        return false;
    order->newest = MAX(order->newest, time);
    return true;
}

static inline bool is_not_later(const void *left, const void *right) {
    return ((const struct order_entry *)left)->time <= ((const struct order_entry *)right)->time;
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
    merge_sort_with(entries + order->released, order->spare.items, count - order->released,
                    sizeof *entries, is_not_later);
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
