/* Any keys at any size leave the browser drawing within its contract. */
#include <perch/browser.h>

#include "base/hash.h"
#include "base/text.h"
#include "support/testing.h"

enum { ROUNDS = 5000, MAX_ROWS = 40, MAX_COLUMNS = 140 };

static void check_screen(perch_browser *browser, unsigned rows, unsigned columns) {
    bool is_taken[MAX_ROWS][MAX_COLUMNS] = {0};
    const perch_span *span;
    assert_int_equal(perch_browser_draw(browser, rows, columns, &span, NULL), 0);
    assert_int_equal(span != NULL, rows && columns);
    for (; span; span = span->next) {
        assert_true(span->row < rows && span->width && span->column + span->width <= columns);
        for (unsigned column = span->column; column < span->column + span->width; column++) {
            assert_false(is_taken[span->row][column]);
            is_taken[span->row][column] = true;
        }
        unsigned characters = 0;
        for (const char *at = span->text; *at; characters++) {
            size_t length = printable_length(at, strlen(at));
            assert_true(length);
            at += length;
        }
        assert_true(characters <= span->width);
    }
}

static int key_of(uint64_t random) {
    static const char letters[] = "1234acdeEChHiIjknNoqrst+-/<> \xc3";
    if (random & 1)
        return (unsigned char)letters[(random >> 1) % strlen(letters)];
    return PERCH_KEY_UP + (int)((random >> 1) % (PERCH_KEY_HELP - PERCH_KEY_UP + 1));
}

TEST(any_keys_at_any_size) {
    perch_input input = {sizeof input, TESTS_DIR "/perfdata/fixtures/version1.data"};
    perch_browser *browser;
    assert_int_equal(perch_browser_open(&input, NULL, &browser, NULL), 0);
    assert_true(perch_browser_update(browser, NULL) < 0);
    for (uint64_t round = 0, random = 1; round < ROUNDS; round++) {
        random = hash_word(random, round);
        assert_true(perch_browser_press(browser, key_of(random >> 32), NULL) >= 0);
        if (round % 3)
            check_screen(browser, (unsigned)(random % MAX_ROWS),
                         (unsigned)((random >> 16) % MAX_COLUMNS));
    }
    perch_browser_close(browser);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_keys_at_any_size)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
