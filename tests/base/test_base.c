#include "support/testing.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/escape.h"
#include "base/json.h"
#include "base/pool.h"
#include "base/relay.h"
#include "base/sort.h"
#include "base/table.h"
#include "base/threads.h"

TEST(a_cursor_reads_both_byte_orders) {
    const uint8_t bytes[] = {1, 2, 3, 4, 5, 6, 7};
    struct cursor big = cursor_over(bytes, sizeof bytes, true);
    struct cursor little = cursor_over(bytes, sizeof bytes, false);
    cursor_skip(&big, 1);
    cursor_skip(&little, 1);
    assert_int_equal(cursor_u32(&big), 0x02030405);
    assert_int_equal(cursor_u32(&little), 0x05040302);
    assert_int_equal(cursor_u16(&big), 0x0607);
    assert_false(big.failed);
}

TEST(a_failed_cursor_stays_failed) {
    struct cursor cursor = cursor_over("abc", 3, false);
    assert_int_equal(cursor_u32(&cursor), 0);
    cursor_seek(&cursor, 0);
    assert_int_equal(cursor_u8(&cursor), 0);
    assert_true(cursor.failed);

    cursor = cursor_over("abc", 3, false);
    assert_false(cursor_expect(&cursor, UINT64_C(1) << 63, 2));
    cursor = cursor_over("abc", 3, false);
    assert_string_equal(cursor_string(&cursor), "");
    assert_true(cursor.failed);
}

TEST(varints_come_back) {
    uint64_t seed = 1;
    for (unsigned shift = 0; shift < 64; shift++) {
        AUTO_OUT struct out out = out_to_memory();
        uint64_t value = next_random(&seed) >> shift;
        out_uleb(&out, value);
        struct cursor cursor = cursor_over(out.bytes, out.size, false);
        assert_int_equal(cursor_uleb(&cursor), value);
        assert_int_equal(cursor_left(&cursor), 0);
    }
}

TEST(numbers_are_spelled_as_printf_does) {
    uint64_t seed = 2;
    for (unsigned i = 0; i < 640; i++) {
        AUTO_OUT struct out out = out_to_memory();
        unsigned long long value = next_random(&seed) >> i % 64;
        out_decimal_padded(&out, value, 9, '0');
        out_hex_padded(&out, value, 12, ' ');
        out_signed_padded(&out, -(int64_t)(value / 2), 7);
        out_fixed(&out, (double)(value % 100000) / 4, 10, 2);
        char expected[128];
        snprintf(expected, sizeof expected, "%09llu%12llx%7lld%10.2f", value, value,
                 -(long long)(value / 2), (double)(value % 100000) / 4);
        assert_string_equal(out_string(&out), expected);
    }
}

TEST(every_group_of_four_digits_is_spelled_right_in_every_place) {
    AUTO_OUT struct out out = out_to_memory();
    for (unsigned long long group = 0; group < 10000; group++) {
        unsigned long long value = group * 1000100010001 + group % 1844 * 10000000000000000;
        char expected[32];
        snprintf(expected, sizeof expected, "%llu", value);
        out.size = 0;
        out_decimal(&out, value);
        assert_string_equal(out_string(&out), expected);
    }
}

TEST(a_failed_write_is_reported) {
    AUTO_CLOSE int fd = open("/dev/full", O_WRONLY);
    AUTO_OUT struct out out = out_to_fd(fd);
    out_text(&out, "x");
    perch_error error;
    assert_int_equal(out_flush(&out, &error), -ENOSPC);
    assert_contains(error.message, "No space");
}

TEST(outside_text_stays_inert) {
    const char *text = "<a>\033[1m\"\xff\xc3\xa9";
    AUTO_OUT struct out out = out_to_memory();
    out_plain(&out, text);
    assert_string_equal(out_string(&out), "<a>\\x1b[1m\"\\xff\xc3\xa9");
    out.size = 0;
    out_xml(&out, text);
    assert_null(strpbrk(out_string(&out), "<>\"\033\xff"));
    out.size = 0;
    json_string(&(struct json){&out}, NULL, text);
    assert_null(strpbrk(out_string(&out), "<\033\xff"));
    assert_contains(out_string(&out), "\\\"");
}

TEST(a_map_agrees_with_an_array) {
    enum { KEYS = 500 };
    uint64_t expected[KEYS] = {0}, seed = 3;
    CLEANUP(map_free) struct map map = {0};
    for (uint64_t step = 1; step < 20000; step++) {
        uint64_t key = next_random(&seed) % KEYS;
        expected[key] = next_random(&seed) % 3 ? step : 0;
        if (expected[key])
            assert_true(map_put(&map, key, step));
        else
            map_remove(&map, key);
    }
    for (uint64_t key = 0; key < KEYS; key++)
        assert_int_equal(map_get(&map, key), expected[key]);
}

TEST(interning_gives_dense_ids) {
    TABLE(struct { uint64_t key; }) table = {0};
    CLEANUP(pool_free) struct pool pool = {0};
    for (uint64_t i = 0; i < 2000; i++) {
        uint64_t key = i % 1000 * 7919;
        char text[24];
        snprintf(text, sizeof text, "%u", (unsigned)key);
        assert_int_equal(table_intern(&table, &key), i % 1000);
        assert_int_equal(pool_id(pool_text(&pool, text)), i % 1000);
    }
    uint64_t absent = 1;
    assert_int_equal(table_find(&table, &absent), NO_ID);
    table_free(&table);
}

TEST(options_may_be_older_or_newer) {
    struct {
        size_t size, first, second;
    } ours, theirs = {2 * sizeof(size_t), 5, 6};
    assert_int_equal(load_options(&ours, &theirs, NULL), 0);
    assert_true(ours.first == 5 && ours.second == 0);

    size_t newer[4] = {sizeof newer, 1, 2, 0};
    assert_int_equal(load_options(&ours, newer, NULL), 0);
    newer[3] = 1;
    assert_true(load_options(&ours, newer, NULL) < 0);
}

static void note_thread(void *threads, size_t i) {
    ((pthread_t *)threads)[i] = pthread_self();
}

TEST(parallel_work_starts_on_the_calling_thread) {
    pthread_t threads[100] = {0};
    parallel_for(4, COUNT_OF(threads), note_thread, threads);
    assert_true(pthread_equal(threads[0], pthread_self()));
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_true(threads[i]);
}

struct numbered {
    uint32_t key, arrival;
};

static bool is_by_key(const void *left, const void *right) {
    return ((const struct numbered *)left)->key <= ((const struct numbered *)right)->key;
}

TEST(a_merge_sort_keeps_equal_items_in_their_order) {
    uint64_t seed = 1;
    for (uint32_t count = 0; count < 300; count++) {
        AUTO_VEC VEC(struct numbered) all = {0};
        uint32_t keys[300];
        for (uint32_t i = 0; i < count; i++) {
            keys[i] = count % 3 ? (uint32_t)(next_random(&seed) % 40) : count - i;
            assert_true(vec_push(&all, (struct numbered){keys[i], i}));
        }
        assert_true(vec_merge_sort(&all, is_by_key));
        for (uint32_t i = 0; i < count; i++) {
            const struct numbered *item = &all.items[i];
            assert_int_equal(item->key, keys[item->arrival]);
            assert_true(!i || item[-1].key < item->key ||
                        (item[-1].key == item->key && item[-1].arrival < item->arrival));
        }
    }
}

struct counting {
    uint64_t batches[RELAY_BATCHES];
    uint64_t seen, misplaced;
};

static void count_batch(void *context, size_t batch) {
    struct counting *counting = context;
    counting->misplaced += counting->batches[batch] != ++counting->seen;
}

TEST(a_relay_works_through_every_batch_in_order) {
    for (int wants_thread = 0; wants_thread <= 1; wants_thread++) {
        struct counting counting = {0};
        struct relay relay;
        relay_init(&relay, count_batch, &counting, wants_thread);
        for (uint64_t number = 1; number <= 5000; number++) {
            counting.batches[relay_batch(&relay)] = number;
            relay_pass(&relay);
            if (number % 97 == 0) {
                relay_wait(&relay);
                assert_int_equal(counting.seen, number);
            }
        }
        relay_free(&relay);
        assert_int_equal(counting.misplaced, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cursor_reads_both_byte_orders),
        cmocka_unit_test(a_failed_cursor_stays_failed),
        cmocka_unit_test(varints_come_back),
        cmocka_unit_test(numbers_are_spelled_as_printf_does),
        cmocka_unit_test(every_group_of_four_digits_is_spelled_right_in_every_place),
        cmocka_unit_test(a_failed_write_is_reported),
        cmocka_unit_test(outside_text_stays_inert),
        cmocka_unit_test(a_map_agrees_with_an_array),
        cmocka_unit_test(interning_gives_dense_ids),
        cmocka_unit_test(options_may_be_older_or_newer),
        cmocka_unit_test(parallel_work_starts_on_the_calling_thread),
        cmocka_unit_test(a_merge_sort_keeps_equal_items_in_their_order),
        cmocka_unit_test(a_relay_works_through_every_batch_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
