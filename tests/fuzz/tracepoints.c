#include "tracepoint/samples.h"

#include "fuzz/targets.h"
#include "records/event.h"
#include "tracepoint/where.h"

static void walk_fields(const perch_format *format, struct cursor raw, bool definitions_only) {
    const perch_walk_options options = {sizeof options, .definitions_only = definitions_only};
    perch_walk *walk;
    if (perch_walk_new(&options, &walk, NULL) < 0)
        return;
    if (perch_walk_start(walk, format, raw.bytes, raw.size, NULL) >= 0)
        for (const perch_item *item; perch_walk_next(walk, &item, NULL) > 0;)
            if (item->tag % 2)
                perch_walk_skip(walk, NULL);
    perch_walk_free(walk);
}

static void render(const perch_format *format, struct cursor raw, unsigned style) {
    const perch_event event = {.name = "event", .format = format};
    perch_record_sample sample = {PERF_SAMPLE_RAW, .raw = raw.bytes, .raw_size = raw.size};
    const perch_record record = {PERF_RECORD_SAMPLE, .event = &event, .sample = &sample};
    const perch_render_options options = {sizeof options, .style = style};
    char text[256];
    perch_record_render(&record, NULL, &options, text, sizeof text, NULL);
}

static void decode(const perch_format *format, struct cursor raw) {
    AUTO_OUT struct out text = out_to_memory();
    tracepoint_print(format, raw.bytes, raw.size, &(struct symbol_namer){NULL, name_test_symbol},
                     &text);
    walk_fields(format, raw, false);
    walk_fields(format, raw, true);
    render(format, raw, 0);
    render(format, raw, PERCH_STYLE_JSON | PERCH_STYLE_TAGS);
}

/* A format's text, a NUL, and a sample's raw data. */
void fuzz_format(struct cursor input) {
    const char *text = cursor_string(&input);
    const perch_format_options options = {sizeof options, "test", input.size % 2 ? 4 : 8};
    perch_format *format;
    if (perch_format_parse(text, strlen(text), &options, &format, NULL) < 0)
        return;
    decode(format, cursor_slice(&input, cursor_left(&input)));
    perch_format_free(format);
}

void fuzz_eventheader(struct cursor input) {
    static perch_format *format;
    if (!format)
        format = make_named_format("App_L4K2f", 1, FIELD("u8 eventheader_flags", 8, 1, 0), "\"\"",
                                   (perch_format_options){0});
    decode(format, input);
}

void fuzz_where(struct cursor input) {
    static struct tracing tracing;
    static struct out raw;
    if (!raw.size) {
        raw = every_value(false);
        tracing_add_format(&tracing, make_format(EVERY_FIELD, "\"\"", false), NULL);
    }
    AUTO_FREE char *text = fuzz_text(input);
    struct where *where;
    if (where_parse(text, &where, NULL) < 0)
        return;
    where_check(where, &tracing, NULL);
    where_test(where, tracing.formats.items[0], (const uint8_t *)raw.bytes, raw.size, NULL);
    where_free(where);
}
