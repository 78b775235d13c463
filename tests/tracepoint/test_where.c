#include "samples.h"

#include "tracepoint/selector.h"
#include "tracepoint/where.h"

static struct tracing tracing;
static struct out raw;

static int set_up(void **state) {
    (void)state;
    perch_format_options options = {.long_size = 8};
    raw = every_value(HOST_BIG_ENDIAN);
    perch_format *other = make_named_format(
        "other", 2, FIELD("int elsewhere", 8, 4, 1) FIELD("int path", 12, 4, 1), "\"\"", options);
    perch_format *first = make_named_format("first", 1, EVERY_FIELD, "\"\"", options);
    return tracing_add_format(&tracing, first, NULL) || tracing_add_format(&tracing, other, NULL);
}

static int tear_down(void **state) {
    (void)state;
    tracing_free(&tracing);
    out_free(&raw);
    return 0;
}

static int test_format(const char *text, uint64_t id) {
    struct where *where;
    perch_error error;
    assert_ok(where_parse(text, &where, &error), error);
    assert_ok(where_check(where, &tracing, &error), error);
    int result =
        where_test(where, tracing_find(&tracing, id), (uint8_t *)raw.bytes, raw.size, &error);
    where_free(where);
    return result;
}

static int matches(const char *text) {
    return test_format(text, 1);
}

static void assert_refused(const char *text, const char *message) {
    struct where *where;
    perch_error error;
    assert_true(where_parse(text, &where, &error) < 0 || where_check(where, &tracing, &error) < 0);
    assert_contains(error.message, message);
    where_free(where);
}

TEST(numbers) {
    assert_true(matches("small == -5 && flags > 0x12"));
    assert_true(matches(" small<0&&common_pid==77\r\n"));
    assert_true(matches("flags & 2 && !(flags & 4) && yes == true"));
    assert_true(matches("big > 1 && big == 0xfedcba9876543210"));
    assert_true(matches("flags > -1 && flags * 0x10000000 == 0x130000000"));
    assert_true(matches("pair[1] == -2 && list[2] / 1000 == 3"));
    assert_false(matches("small >= 0"));
    assert_false(matches("zero"));
}

TEST(texts) {
    assert_true(matches("comm == \"bash\" && 'bash' == comm && comm != \"bas\""));
    assert_true(matches("path ~ \"/t*\" && !(comm ~ 'b?')"));
    assert_true(matches("comm != path"));
    assert_false(matches("comm == ''"));
}

TEST(what_cannot_be_known_does_not_match) {
    assert_false(matches("elsewhere == 0"));
    assert_false(matches("elsewhere != 0"));
    assert_false(matches("!(elsewhere == 1)"));
    assert_false(matches("1 / zero == 0"));
    assert_false(matches("list[3] == 0"));
    assert_true(matches("elsewhere == 1 || small == -5"));
    assert_true(test_format("elsewhere == -5 || comm == 'x'", 2));
    assert_false(test_format("path == '/tmp'", 2));
    assert_false(test_format("1", 3));
}

TEST(mistakes_are_named) {
    assert_refused("smal > 1", "has a field \"smal\"; they have: small, flags");
    assert_refused("small = 1", "column 7: write == to compare");
    assert_refused("small >", "at the end");
    assert_refused("", "at the end");
    assert_refused("(small", "expected )");
    assert_refused("small > 4k", "a whole number");
    assert_refused("comm == \"x", "not closed");
    assert_refused("comm == \xe2\x80\x9cx\xe2\x80\x9d", "not \xe2\x80\x9c");
    assert_refused("comm > 3", "test:first: comm is text, not a number");
    assert_refused("comm == 3", "comm is text, not a number");
    assert_refused("small == 'x'", "small is a number");
    assert_refused("comm ~ path", "a pattern in quotes");
}

TEST(a_selector_follows_its_field_across_formats) {
    struct selector path = {"path"}, small = {"small"}, comm = {"comm"};
    const uint8_t *bytes = (uint8_t *)raw.bytes;
    perch_field_value value;
    assert_true(selector_read(&path, tracing_find(&tracing, 1), bytes, raw.size, &value));
    assert_memory_equal(value.bytes, "/tmp", 4);
    assert_true(selector_read(&path, tracing_find(&tracing, 2), bytes, raw.size, &value));
    assert_int_equal(value.number, 19);
    assert_false(selector_read(&path, NULL, bytes, raw.size, &value));

    uint64_t weight = 1;
    assert_false(selector_weight(&path, tracing_find(&tracing, 1), bytes, raw.size, &weight));
    assert_true(selector_weight(&small, tracing_find(&tracing, 1), bytes, raw.size, &weight));
    assert_int_equal(weight, 0);

    perch_error error;
    assert_int_equal(selector_check(&comm, &tracing, &error), 0);
    assert_true(selector_check_number(&comm, &tracing, &error) < 0);
    assert_contains(error.message, "\"comm\" is not a number");
    assert_true(selector_check(&comm, &(struct tracing){0}, &error) < 0);
    assert_contains(error.message, "the recording has none");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers),
        cmocka_unit_test(texts),
        cmocka_unit_test(what_cannot_be_known_does_not_match),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(a_selector_follows_its_field_across_formats),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
