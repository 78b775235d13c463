#include "support/testing.h"

#include "records/order.h"

static void add(struct order *order, uint64_t time) {
    assert_true(order_add(order, time, NULL, 0));
}

static void assert_next(struct order *order, uint64_t time) {
    const struct order_entry *entry = order_next(order);
    assert_non_null(entry);
    assert_int_equal(entry->time, time);
}

TEST(a_round_releases_up_to_the_newest_of_the_round_before) {
    struct order order = {0};
    order_end_round(&order);
    add(&order, 10);
    add(&order, 30);
    order_end_round(&order);
    assert_null(order_next(&order));

    add(&order, 40);
    add(&order, 20);
    order_end_round(&order);
    assert_next(&order, 10);
    assert_next(&order, 20);
    assert_int_equal(order_waiting(&order), 2);

    add(&order, 35);
    order_release(&order, 35);
    assert_next(&order, 30);
    assert_next(&order, 35);
    assert_null(order_next(&order));
    order_release(&order, UINT64_MAX);
    assert_next(&order, 40);
    assert_int_equal(order_waiting(&order), 0);
    order_free(&order);
}

/* Takes what is released, and checks that it follows `last` by time, and then by arrival. */
static size_t take_in_order(struct order *order, struct order_entry *last) {
    size_t count = 0;
    for (const struct order_entry *entry; (entry = order_next(order)); count++) {
        assert_true(entry->time > last->time ||
                    (entry->time == last->time && entry->tag > last->tag));
        *last = *entry;
    }
    return count;
}

TEST(buffers_are_merged_stably_with_rounds_or_without) {
    enum { ROUNDS = 50, ROUND_TIME = 40 };
    uint64_t seed = 3;
    for (int buffers = 1; buffers <= 18; buffers++) {
        struct order order = {0};
        struct order_entry last = {0};
        size_t added = 0, taken = 0;
        for (uint64_t start = 1; start < ROUNDS * ROUND_TIME; start += ROUND_TIME) {
            for (int i = 0; i < buffers; i++)
                for (uint64_t time = start; time < start + ROUND_TIME;
                     time += next_random(&seed) % 9)
                    assert_true(order_add(&order, time, NULL, ++added));
            if (buffers % 2)
                order_end_round(&order);
            taken += take_in_order(&order, &last);
        }
        assert_int_equal(taken > 0, buffers % 2);
        order_release(&order, UINT64_MAX);
        assert_int_equal(taken + take_in_order(&order, &last), added);
        order_free(&order);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_round_releases_up_to_the_newest_of_the_round_before),
        cmocka_unit_test(buffers_are_merged_stably_with_rounds_or_without),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
