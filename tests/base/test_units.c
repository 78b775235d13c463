#include <perch/units.h>

#include "support/testing.h"

#define SECOND UINT64_C(1000000000)

struct example {
    const char *text;
    uint64_t value;
};

static void times_are_exact(void **state) {
    (void)state;
    static const struct example examples[] = {
        {"10", 10 * SECOND},
        {"10s", 10 * SECOND},
        {" 10 sec ", 10 * SECOND},
        {"500ms", SECOND / 2},
        {".5", SECOND / 2},
        {"7µs", 7000},
        {"1m", 60 * SECOND},
        {"2h", 7200 * SECOND},
        {"1h30m", 5400 * SECOND},
        {"1.5d", 129600 * SECOND},
        {"1790000000.123456789", UINT64_C(1790000000123456789)},
    };
    for (size_t i = 0; i < sizeof examples / sizeof *examples; i++) {
        uint64_t ns;
        assert_int_equal(perch_duration_parse(examples[i].text, SECOND, &ns, NULL), 0);
        assert_int_equal(ns, examples[i].value);
    }
}

static void sizes_count_in_1024s(void **state) {
    (void)state;
    static const struct example examples[] = {
        {"3", 3 << 12},   {"3B", 3},         {"0x10k", 16 << 10}, {"64M", 64 << 20},
        {"1GB", 1 << 30}, {"1.5G", 3 << 29}, {"2 MiB", 2 << 20},  {"1t", UINT64_C(1) << 40},
    };
    for (size_t i = 0; i < sizeof examples / sizeof *examples; i++) {
        uint64_t bytes;
        assert_int_equal(perch_size_parse(examples[i].text, 4096, &bytes, NULL), 0);
        assert_int_equal(bytes, examples[i].value);
    }
}

static void what_is_unclear_is_refused(void **state) {
    (void)state;
    uint64_t value;
    const char *times[] = {"",     "s",    ".",      "-1s",     "1M", "1,5s",
                           "1m30", "1 2s", "1.2.3s", "999999d", NULL};
    for (const char **text = times; *text; text++)
        assert_true(perch_duration_parse(*text, SECOND, &value, NULL) < 0);
    const char *sizes[] = {"", "G", "1.5", "1,5G", "1G1M", "5s", "99999999T", NULL};
    for (const char **text = sizes; *text; text++)
        assert_true(perch_size_parse(*text, 1, &value, NULL) < 0);
    assert_true(perch_duration_parse("1", 0, &value, NULL) < 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_are_exact),
        cmocka_unit_test(sizes_count_in_1024s),
        cmocka_unit_test(what_is_unclear_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
