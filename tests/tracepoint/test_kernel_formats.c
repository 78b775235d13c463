/* Every format of the running kernel. Run it alone to see which do not compile, and why. */
#include "support/testing.h"

#include <glob.h>

#include "base/file.h"
#include "events/tracefs.h"
#include "tracepoint/members.h"
#include "tracepoint/program.h"

struct formats {
    VEC(struct out) texts;
};

static int read_formats(void **state) {
    static struct formats formats;
    *state = &formats;
    perch_format *any = NULL;
    perch_format_load("sched:sched_switch", &any, NULL); /* this mounts tracefs if need be */
    perch_format_free(any);
    const char *tracefs = tracefs_mount_point();
    AUTO_OUT struct out pattern = out_to_memory();
    out_format(&pattern, "%s/events/*/*/format", tracefs ? tracefs : "");
    glob_t paths;
    if (!tracefs || glob(out_string(&pattern), 0, NULL, &paths) != 0)
        return 0;
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        struct out text = out_to_memory();
        /* A probe that another test made may be gone by now. */
        if (file_read(paths.gl_pathv[i], FORMAT_SIZE_LIMIT, &text) < 0 ||
            !vec_push(&formats.texts, text))
            out_free(&text);
    }
    globfree(&paths);
    return 0;
}

static int free_formats(void **state) {
    struct formats *formats = *state;
    vec_each (text, &formats->texts)
        out_free(text);
    vec_free(&formats->texts);
    return 0;
}

static struct formats *need_formats(void **state) {
    struct formats *formats = *state;
    if (!formats->texts.count) {
        print_message("tracefs is not mounted, or cannot be read\n");
        skip();
    }
    return formats;
}

static size_t count_field_lines(const struct out *text) {
    size_t count = 0;
    struct cursor lines = cursor_over(text->bytes, text->size, false);
    for (struct span line; cursor_line(&lines, &line);)
        count += line.length > 7 && memcmp(line.start, "\tfield:", 7) == 0;
    return count;
}

static void all_parse_and_most_compile(void **state) {
    struct formats *formats = need_formats(state);
    size_t printable = 0;
    vec_each (text, &formats->texts) {
        perch_format *format;
        perch_error error;
        assert_ok(perch_format_parse(text->bytes, text->size, NULL, &format, &error), error);
        assert_int_equal(format->info.field_count, count_field_lines(text));
        printable += format->info.is_printable;
        const struct program *program;
        if (program_compile(format, &format->arena, &program, &error) < 0)
            print_message("%s: %s\n", format->info.name, error.message);
        perch_format_free(format);
    }
    print_message("%zu of %zu formats compile\n", printable, formats->texts.count);
    assert_true(printable * 100 >= formats->texts.count * 95);
}

static void assert_inert(const struct out *text) {
    for (size_t at = 0, length; at < text->size; at += length) {
        length = text->bytes[at] == '\t' ? 1 : printable_length(text->bytes + at, text->size - at);
        assert_int_not_equal(length, 0);
    }
}

/* Small bytes make offsets and lengths that often lie inside the data. */
static void print_random_data(const perch_format *format, uint64_t *seed) {
    size_t size = next_random(seed) % 400;
    AUTO_FREE uint8_t *raw = malloc(size + 1);
    for (size_t i = 0; i < size; i++)
        raw[i] = next_random(seed) % 2 ? 0 : (uint8_t)next_random(seed);
    AUTO_OUT struct out out = out_to_memory();
    tracepoint_print(format, raw, size, NULL, &out);
    members_add_fields(&(struct members){&out, PERCH_STYLE_JSON}, format, raw, size);
    assert_inert(&out);
}

static void damaged_formats_and_data_print_as_inert_text(void **state) {
    static const char likely[] = "0123456789()[]{},*%\"\\?:-<>&|! \n\x1b";
    uint64_t seed = 1;
    struct formats *formats = need_formats(state);
    vec_each (text, &formats->texts)
        for (int round = 0; round < 4; round++) {
            perch_format *format;
            if (perch_format_parse(text->bytes, text->size, NULL, &format, NULL) == 0) {
                print_random_data(format, &seed);
                print_random_data(format, &seed);
            }
            perch_format_free(format);
            text->bytes[next_random(&seed) % text->size] =
                likely[next_random(&seed) % sizeof likely];
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_parse_and_most_compile),
        cmocka_unit_test(damaged_formats_and_data_print_as_inert_text),
    };
    return cmocka_run_group_tests(tests, read_formats, free_formats);
}
