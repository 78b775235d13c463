#include "samples.h"

#include <errno.h>
#include <json-c/json.h>

#include "perfdata/header.h"
#include "tracepoint/where.h"

#define BYTES(literal) ((struct span){literal, sizeof(literal) - 1})

static perch_format *format;

static int set_up(void **state) {
    (void)state;
    format = make_named_format("My_App_L4K2fGteam", 1,
                               FIELD("u8 eventheader_flags", 8, 1, 0) FIELD("u8 version", 9, 1, 0),
                               "\"\"", (perch_format_options){0});
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    perch_format_free(format);
    return 0;
}

static struct out make_event(bool big_endian, struct span definitions, struct span values) {
    struct out raw = out_to_memory();
    raw.big_endian = big_endian;
    out_u64(&raw, 0);
    out_bytes(&raw, big_endian ? "\5\0" : "\7\0", 2); /* flags, version */
    out_u16(&raw, 300);                               /* id */
    out_u16(&raw, 0);                                 /* tag */
    out_bytes(&raw, "\1\4", 2);                       /* opcode, level */
    out_u16(&raw, 16);
    out_u16(&raw, 0x8002);
    out_text(&raw, "0123456789abcdef");
    out_u16(&raw, (uint16_t)(sizeof "Go;;on;a=b" + definitions.length));
    out_u16(&raw, 1);
    out_bytes(&raw, "Go;;on;a=b", sizeof "Go;;on;a=b");
    out_bytes(&raw, definitions.start, definitions.length);
    out_bytes(&raw, values.start, values.length);
    return raw;
}

/* points: an array of {x, names[]}; none: an empty array of structs; last: a tagged number. */
static struct out make_nested_event(void) {
    return make_event(false,
                      BYTES("points\0\xa1\2\2\0"
                            "x\0\2"
                            "names\0\x47"
                            "none\0\xc1\1"
                            "inner\0\x81\1"
                            "deep\0\2"
                            "last\0\x83\x82\xef\xbe"),
                      BYTES("\1\2\0a\0b\0"
                            "\2\0\0"
                            "\0\0"
                            "\xfe\xff"));
}

static const char *render(const struct out *raw, const perch_header *header,
                          perch_render_options options) {
    static char text[1 << 16];
    perch_event event = {.name = "stored", .format = format};
    perch_record_sample sample = {PERF_SAMPLE_RAW, .raw = (uint8_t *)raw->bytes,
                                  .raw_size = raw->size};
    perch_record record = {
        PERF_RECORD_SAMPLE, .event = &event, .known = PERF_SAMPLE_TIME | PERF_SAMPLE_TID,
        .pid = 9,           .tid = 9,        .time = 1500000000,
        .sample = &sample};
    perch_error error;
    options.size = sizeof options;
    assert_ok(perch_record_render(&record, header, &options, text, sizeof text, &error), error);
    return text;
}

static const char *render_fields(const struct out *raw, unsigned style) {
    return render(raw, NULL, (perch_render_options){0, PERCH_RENDER_FIELDS, style});
}

static void check_value(bool big_endian, struct span definition, struct span value, unsigned style,
                        const char *expected) {
    AUTO_OUT struct out raw = make_event(big_endian, definition, value);
    char whole[128];
    snprintf(whole, sizeof whole, "{\"\":%s}", expected);
    assert_string_equal(render_fields(&raw, PERCH_STYLE_JSON | style), whole);
}

#define check(encoding, value, style, expected)                                                    \
    check_value(false, BYTES("\0" encoding), BYTES(value), style, expected)
#define check_big_endian(encoding, value, expected)                                                \
    check_value(true, BYTES("\0" encoding), BYTES(value), 0, expected)

TEST(values) {
    check("\x84\4", "\2\0\0\0", 0, "\"ENOENT(2)\"");
    check("\x84\6", "\xff\xff\xff\xff", 0, "\"1969-12-31T23:59:59\"");
    check("\x84\x08", "\xcd\xcc\xcc\x3d", 0, "0.1");
    check("\x84\x08", "\1\0\0\0", 0, "1e-45");
    check("\x83\x10", "\x1f\x90", 0, "8080");
    check("\x84\x11", "\x7f\0\0\1", 0, "\"127.0.0.1\"");
    check("\x82\x0a", "\xfe", 0, "\"\xc3\xbe\"");
    check("\x82\x0f", "\x09", 0, "9");
    check("\x08", "\x3d\xd8\x00\xde\x00\xd8\0\0", 0, "\"\xf0\x9f\x98\x80\xef\xbf\xbd\"");
    check("\x8a\x0c", "\4\0\xfe\xff\0A", 0, "\"A\"");
    check("\x8d\2", "\0\0", 0, "null");
    check("\x8d\2", "\1\0\xff", 0, "-1");
    check("\x8d\2", "\3\0abc", 0, "\"61 62 63\"");
}

TEST(the_event_chooses_its_byte_order) {
    check_big_endian("\x83\2", "\xff\xfe", "-2");
    check_big_endian("\x43", "\0\2\0\1\1\0", "[1,256]");
    check_big_endian("\x0b", "\0\1\0A", "\"A\"");
    check_big_endian("\x85\x08", "\x40\x04\0\0\0\0\0\0", "2.5");
}

TEST(styles) {
    check("\x82\3", "\xc8", PERCH_STYLE_HEX_AS_NUMBER, "200");
    check("\x84\4", "\2\0\0\0", PERCH_STYLE_ERRNO_AS_NUMBER, "2");
    check("\x84\6", "\2\0\0\0", PERCH_STYLE_TIME_AS_NUMBER, "2");
    check("\x82\7", "\2", 0, "2");
    check("\x82\7", "\2", PERCH_STYLE_ODD_BOOLEAN_AS_TEXT, "\"BOOL(2)\"");
    check("\x84\x08", "\0\0\x80\xff", 0, "\"-inf\"");
    check("\x84\x08", "\0\0\x80\xff", PERCH_STYLE_NON_FINITE_AS_NULL, "null");
    check("\x84\x08", "\xcd\xcc\xcc\x3d", PERCH_STYLE_FULL_PRECISION, "0.100000001");
    check("\7", "a\nb\0", PERCH_STYLE_CONTROLS_AS_SPACES, "\"a b\"");
}

TEST(structs_and_arrays) {
    AUTO_OUT struct out raw = make_nested_event();
    assert_string_equal(
        render_fields(&raw, PERCH_STYLE_JSON | PERCH_STYLE_SPACED | PERCH_STYLE_TAGS),
        "{\"points\": [{\"x\": 1, \"names\": [\"a\", \"b\"]}, {\"x\": 2, \"names\": []}], "
        "\"none\": [], \"last;tag=0xBEEF\": -2}");
    assert_printed(format, raw.bytes, raw.size,
                   "Go;on points=[{x=1 names=[a,b]},{x=2 names=[]}] none=[] last=-2");
}

TEST(names_and_meta) {
    AUTO_OUT struct out raw = make_event(false, BYTES("n\0\2"), BYTES("\3"));
    assert_string_equal(render(&raw, NULL, (perch_render_options){.style = PERCH_STYLE_JSON}),
                        "{\"n\":\"My_App:Go;on\",\"n\":3,\"meta\":{\"time\":1.500000000,\"pid\":9,"
                        "\"tid\":9,\"id\":300,\"level\":4,\"keyword\":\"0x2F\",\"opcode\":1,"
                        "\"activity\":\"30313233-3435-3637-3839-616263646566\"}}");
    assert_string_equal(render(&raw, NULL, (perch_render_options){.part = PERCH_RENDER_NAME}),
                        "My_App:Go;on");
    perch_header header = {.has_wall_clock = true, .wall_clock_offset = 86400 * NS_PER_SECOND};
    perch_render_options meta = {0, PERCH_RENDER_META, PERCH_STYLE_OMIT_SAME_TID,
                                 "options, event,provider,time,cpu,pid,tid"};
    assert_string_equal(
        render(&raw, &header, meta),
        "time=1970-01-02T00:00:01.500000000Z pid=9 provider=My_App event=Go;on options=Gteam");
}

TEST(other_records_render_too) {
    perch_event event = {.name = "a:\"b", .attr.type = PERF_TYPE_TRACEPOINT};
    perch_record record = {PERF_RECORD_COMM, .event = &event, .known = PERF_SAMPLE_CPU, .cpu = 3};
    perch_render_options options = {sizeof options, .style = PERCH_STYLE_JSON,
                                    .meta = "cpu,provider"};
    const char *expected = "{\"n\":\"a:\\\"b\",\"meta\":{\"cpu\":3,\"provider\":\"a\"}}";
    char text[64];
    assert_int_equal(perch_record_render(&record, NULL, &options, text, 4, NULL), strlen(expected));
    assert_string_equal(text, "{\"n");
    assert_true(perch_record_render(&record, NULL, &options, text, sizeof text, NULL) > 0);
    assert_string_equal(text, expected);
    options.meta = "cpus";
    assert_int_equal(perch_record_render(&record, NULL, &options, NULL, 0, NULL), -EINVAL);
}

/* Spells a walk as the first letters of its names, with brackets. */
static int spell_walk(perch_walk_options options, const char *skipped, char *spelling) {
    AUTO_OUT struct out raw = make_nested_event();
    perch_walk *walk;
    options.size = sizeof options;
    assert_int_equal(perch_walk_new(&options, &walk, NULL), 0);
    assert_int_equal(perch_walk_start(walk, format, raw.bytes, raw.size, NULL), 0);
    assert_int_equal(perch_walk_eventheader(walk)->keyword, 0x2f);
    int status;
    for (const perch_item *item; (status = perch_walk_next(walk, &item, NULL)) > 0;) {
        *spelling++ = item->kind == PERCH_ITEM_VALUE ? item->name[0] : " {}[]"[item->kind];
        if (text_equal(item->name, skipped))
            assert_int_equal(perch_walk_skip(walk, NULL), 0);
    }
    *spelling = '\0';
    perch_walk_free(walk);
    return status;
}

TEST(walks) {
    char spelling[64];
    assert_int_equal(spell_walk((perch_walk_options){.common_fields = true}, "", spelling), 0);
    assert_string_equal(spelling, "cccc[{x[nn]}{x[]}][]l");
    assert_int_equal(spell_walk((perch_walk_options){0}, "points", spelling), 0);
    assert_string_equal(spelling, "[[]l");
    assert_int_equal(spell_walk((perch_walk_options){.definitions_only = true}, "", spelling), 0);
    assert_string_equal(spelling, "{xn}{{d}}l");
    assert_int_equal(spell_walk((perch_walk_options){.item_limit = 3}, "", spelling), -E2BIG);
    assert_string_equal(spelling, "[{x");
}

TEST(filters_see_an_events_own_fields) {
    AUTO_OUT struct out raw = make_event(false, BYTES("size\0\2user\0\x08"), BYTES("\5m\0e\0\0\0"));
    static const char *const tests[] = {"absent == 0", "size > 4 && user == 'me' && version == 0"};
    for (int expected = 0; expected <= 1; expected++) {
        struct where *where;
        assert_int_equal(where_parse(tests[expected], &where, NULL), 0);
        assert_int_equal(where_test(where, format, (uint8_t *)raw.bytes, raw.size, NULL), expected);
        where_free(where);
    }
}

TEST(deep_structs_are_refused) {
    AUTO_OUT struct out definitions = out_to_memory();
    for (int depth = 0; depth < 1000; depth++)
        out_bytes(&definitions, "s\0\x81\1", 4);
    AUTO_OUT struct out raw =
        make_event(false, (struct span){definitions.bytes, definitions.size}, BYTES(""));
    assert_contains(render_fields(&raw, 0), "}} error=\"the event's fields nest 32 deep\"");
}

static void assert_valid_json(const char *text) {
    struct json_tokener *tokener = json_tokener_new_ex(100);
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
    struct json_object *parsed = json_tokener_parse_ex(tokener, text, -1);
    if (!parsed)
        fail_msg("%s is not JSON", text);
    json_object_put(parsed);
    json_tokener_free(tokener);
}

TEST(damage_gives_valid_json) {
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        AUTO_OUT struct out raw = make_nested_event();
        raw.bytes[next_random(&seed) % raw.size] = (char)next_random(&seed);
        raw.size -= round % 2 ? next_random(&seed) % raw.size : 0;
        assert_valid_json(render_fields(&raw, PERCH_STYLE_JSON));
    }
    AUTO_OUT struct out cut = make_nested_event();
    cut.size -= 8;
    assert_string_equal(render_fields(&cut, PERCH_STYLE_JSON),
                        "{\"points\":[{\"x\":1,\"names\":[\"a\"]}],"
                        "\"error\":\"the field names lies outside its record\"}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values),
        cmocka_unit_test(the_event_chooses_its_byte_order),
        cmocka_unit_test(styles),
        cmocka_unit_test(structs_and_arrays),
        cmocka_unit_test(names_and_meta),
        cmocka_unit_test(other_records_render_too),
        cmocka_unit_test(walks),
        cmocka_unit_test(filters_see_an_events_own_fields),
        cmocka_unit_test(deep_structs_are_refused),
        cmocka_unit_test(damage_gives_valid_json),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
