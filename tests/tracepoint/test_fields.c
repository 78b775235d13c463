/* Formats, their fields, and the tracing data that stores them. */
#include "samples.h"

#include <errno.h>

#include "base/text.h"
#include "tracepoint/members.h"
#include "tracepoint/tracing.h"

static perch_field_value read_field(const perch_format *format, const char *name,
                                    const struct out *raw) {
    perch_field_value value;
    assert_true(
        perch_field_read(perch_format_find_field(format, name), raw->bytes, raw->size, &value));
    return value;
}

static void assert_json(const perch_format *format, const void *raw, size_t size, unsigned style,
                        const char *expected) {
    AUTO_OUT struct out out = out_to_memory();
    members_add_fields(&(struct members){&out, PERCH_STYLE_JSON | style}, format, raw, size);
    assert_string_equal(out_string(&out), expected);
}

TEST(a_format_describes_itself) {
    perch_format *format = make_format(EVERY_FIELD, "\"two\nlines\"", false);
    const perch_format_info *info = perch_format_get_info(format);
    assert_string_equal(info->system, "test");
    assert_string_equal(info->name, "event");
    assert_string_equal(info->print_fmt, "\"two\nlines\"");
    assert_int_equal(info->id, 7);
    assert_int_equal(info->field_count, 15);
    assert_int_equal(info->common_size, 8);
    assert_true(perch_format_field(format, 3)->is_common);
    assert_false(perch_format_field(format, 4)->is_common);
    assert_null(perch_format_field(format, 15));
    assert_null(perch_format_find_field(format, "smal"));
    assert_string_equal(perch_format_find_field(format, "comm")->declaration, "char comm[8]");
    perch_format_free(format);
}

TEST(fields_read_in_either_byte_order) {
    for (int big_endian = 0; big_endian <= 1; big_endian++) {
        perch_format *format = make_format(EVERY_FIELD, "\"\"", big_endian);
        AUTO_OUT struct out raw = every_value(big_endian);
        assert_int_equal(read_field(format, "common_pid", &raw).number, 77);
        assert_true((int64_t)read_field(format, "small", &raw).number == -5);
        assert_int_equal(read_field(format, "comm", &raw).size, 4);

        perch_field_value list = read_field(format, "list", &raw), element;
        assert_true(perch_field_value_element(&list, 2, &element));
        assert_int_equal(element.number, 3000);
        assert_false(perch_field_value_element(&list, 3, &element));

        assert_json(format, raw.bytes, raw.size, 0,
                    "\"small\":-5,\"flags\":19,\"big\":18364758544493064720,\"comm\":\"bash\","
                    "\"pair\":[300,-2],\"path\":\"/tmp\",\"list\":[1000,2000,3000],\"zero\":0,"
                    "\"pointer\":\"0x81000010\","
                    "\"address\":[32,1,13,184,0,0,0,0,0,0,0,0,0,0,171,1],\"yes\":true");
        perch_format_free(format);
    }
}

TEST(no_field_reads_past_a_cut) {
    perch_format *format = make_format(EVERY_FIELD, "\"\"", false);
    AUTO_OUT struct out raw = every_value(false);
    for (size_t size = 0; size < raw.size; size++) {
        perch_field_value value;
        assert_false(
            perch_field_read(perch_format_find_field(format, "list"), raw.bytes, size, &value));
        assert_int_equal(
            perch_field_read(perch_format_find_field(format, "big"), raw.bytes, size, &value),
            size >= 24);
    }
    perch_format_free(format);
}

TEST(odd_fields) {
    perch_format *format =
        make_format(FIELD("__data_loc char name", 8, 2, 0) FIELD("struct key key", 10, 2, 0)
                        FIELD("int far", 4294967295, 4, 1) FIELD("char rest[]", 12, 0, 0),
                    "\"\"", false);
    assert_json(format, "........\x0c\0\xab\xcd\"\xff\x1b", 16, 0,
                "\"name\":\"\\\"\\u00ff\\u001b\",\"key\":\"ab cd\",\"far\":null,"
                "\"rest\":\"\\\"\\u00ff\\u001b\"");
    perch_format_free(format);
}

TEST(perf_decode_shows_unknown_types_in_hex) {
    perch_format *format =
        make_format(FIELD("pid_t pid", 8, 4, 1) FIELD("unsigned long ip", 8, 4, 0)
                        FIELD("long n", 8, 4, 1) FIELD("char c", 12, 1, 0),
                    "\"\"", false);
    assert_json(format, "........\xff\xff\xff\xffR", 13, STYLE_PERF_DECODE_TYPES,
                "\"pid\":\"0xFFFFFFFF\",\"ip\":\"0xFFFFFFFF\",\"n\":-1,\"c\":\"R\"");
    perch_format_free(format);
}

static int parse(const char *text, perch_format **format, perch_error *error) {
    return perch_format_parse(text, strlen(text), NULL, format, error);
}

TEST(a_format_from_an_editor_parses) {
    perch_format *format;
    perch_error error;
    assert_ok(parse("\xef\xbb\xbfname: e \r\nID: 3\r\nformat:\r\n"
                    "    field: u8 n;  offset: 0;  size: 1;\r\n\r\nprint fmt: \"n=%u\", REC->n\r\n",
                    &format, &error),
              error);
    assert_string_equal(perch_format_get_info(format)->name, "e");
    assert_printed(format, "\x09", 1, "n=9");
    perch_format_free(format);
}

TEST(a_bad_format_says_why) {
    perch_format *format;
    perch_error error;
    assert_int_equal(parse("", &format, &error), -EINVAL);
    assert_contains(error.message, "needs a `name:`");
    assert_int_equal(parse("name: e\nID: 1\n\tfield:int a;\tsize:4;\n", &format, &error), -EINVAL);
    assert_contains(error.message, "line 3: a field needs");

    AUTO_OUT struct out text = out_to_memory();
    for (int i = 0; i < 513; i++)
        out_text(&text, FIELD("int a", 0, 4, 1));
    assert_int_equal(parse(out_string(&text), &format, &error), -E2BIG);
    assert_null(format);
}

static struct out write_block(bool big_endian) {
    struct tracing tracing = {0};
    perch_format_options options = {
        .long_size = 4, .byte_order = big_endian ? PERCH_BIG_ENDIAN : PERCH_LITTLE_ENDIAN};
    for (unsigned id = 1; id <= 2; id++) {
        perch_format *format =
            make_named_format("e", id, EVERY_FIELD, "\"%lx\", REC->small", options);
        assert_int_equal(tracing_add_format(&tracing, format, NULL), 0);
    }
    assert_int_equal(tracing_set_part(&tracing, PERCH_TRACING_COMMAND_LINES, "1 init\n", 7, NULL),
                     0);
    struct out block = out_to_memory();
    tracing_write(&tracing, &block);
    tracing_free(&tracing);
    return block;
}

TEST(tracing_data_keeps_byte_order_and_long_size) {
    for (int big_endian = 0; big_endian <= 1; big_endian++) {
        AUTO_OUT struct out block = write_block(big_endian);
        AUTO_OUT struct out raw = every_value(big_endian);
        struct tracing tracing = {0};
        perch_error error;
        assert_ok(tracing_parse(&tracing, block.bytes, block.size, NULL, &error), error);
        assert_ok(tracing_parse(&tracing, block.bytes, block.size, NULL, &error), error);
        assert_int_equal(tracing.formats.count, 2);
        assert_string_equal(tracing.parts[PERCH_TRACING_COMMAND_LINES], "1 init\n");
        assert_string_equal(perch_format_get_info(tracing_find(&tracing, 2))->system, "test");
        assert_printed(tracing_find(&tracing, 2), raw.bytes, raw.size, "fffffffb");
        tracing_free(&tracing);
    }
}

TEST(a_header_lends_its_tracing_data) {
    AUTO_OUT struct out block = write_block(false);
    perch_header *header;
    perch_error error;
    assert_ok(perch_header_new(&header, &error), error);
    assert_ok(
        perch_header_set_bytes(header, PERCH_FEATURE_TRACING_DATA, block.bytes, block.size, &error),
        error);
    assert_string_equal(perch_header_tracing_text(header, PERCH_TRACING_COMMAND_LINES), "1 init\n");
    assert_int_equal(perch_format_get_info(perch_header_format(header, 1))->id, 2);
    assert_null(perch_header_format(header, 2));
    perch_header_free(header);
}

TEST(cut_tracing_data_keeps_its_whole_formats) {
    AUTO_OUT struct out block = write_block(false);
    size_t found = 0;
    for (size_t size = 0; size < block.size; size++) {
        struct tracing tracing = {0};
        assert_int_equal(tracing_parse(&tracing, block.bytes, size, NULL, NULL), -EBADMSG);
        assert_true(tracing.formats.count >= found);
        found = tracing.formats.count;
        tracing_free(&tracing);
    }
    assert_int_equal(found, 2);
}

static void keep_note(void *notes, const char *message) {
    out_text(notes, message);
}

TEST(one_bad_format_spares_the_others) {
    AUTO_OUT struct out block = write_block(false);
    AUTO_OUT struct out notes = out_to_memory();
    *(char *)memmem(block.bytes, block.size, "ID: 1", 5) = 'X';
    struct tracing tracing = {0};
    perch_listener listener = {sizeof listener, &notes, keep_note};
    assert_int_equal(tracing_parse(&tracing, block.bytes, block.size, &listener, NULL), 0);
    assert_null(tracing_find(&tracing, 1));
    assert_non_null(tracing_find(&tracing, 2));
    assert_contains(out_string(&notes), "without its fields");
    tracing_free(&tracing);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_format_describes_itself),
        cmocka_unit_test(fields_read_in_either_byte_order),
        cmocka_unit_test(no_field_reads_past_a_cut),
        cmocka_unit_test(odd_fields),
        cmocka_unit_test(perf_decode_shows_unknown_types_in_hex),
        cmocka_unit_test(a_format_from_an_editor_parses),
        cmocka_unit_test(a_bad_format_says_why),
        cmocka_unit_test(tracing_data_keeps_byte_order_and_long_size),
        cmocka_unit_test(a_header_lends_its_tracing_data),
        cmocka_unit_test(cut_tracing_data_keeps_its_whole_formats),
        cmocka_unit_test(one_bad_format_spares_the_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
