#include "tracepoint/format.h"

#include "base/error.h"
#include "tracepoint/program.h"

static bool is_blank(char c) {
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static struct span trim(struct span text) {
    while (text.length && is_blank(text.start[0]))
        text = (struct span){text.start + 1, text.length - 1};
    while (text.length && is_blank(text.start[text.length - 1]))
        text.length--;
    return text;
}

static bool take_prefix(struct span *text, const char *prefix) {
    size_t length = strlen(prefix);
    if (text->length < length || memcmp(text->start, prefix, length) != 0)
        return false;
    *text = trim((struct span){text->start + length, text->length - length});
    return true;
}

static int keep_text(perch_format *format, struct span text, const char **kept,
                     perch_error *error) {
    *kept = arena_text(&format->arena, text.start, text.length);
    return *kept ? 0 : fail_memory(error);
}

static int add_field(perch_format *format, struct span line, perch_error *error) {
    if (format->fields.count == FORMAT_FIELD_LIMIT)
        return fail(error, PERCH_TOO_LARGE, "there are more than %d fields", FORMAT_FIELD_LIMIT);
    struct field field;
    int status =
        field_parse(line, format->long_size, format->big_endian, &format->arena, &field, error);
    if (status < 0)
        return status;
    field.public.is_common = format->common_count == format->fields.count &&
                             text_starts_with(field.public.name, "common_");
    format->common_count += field.public.is_common;
    return vec_push(&format->fields, field) ? 0 : fail_memory(error);
}

static int parse_lines(perch_format *format, perch_error *error) {
    struct cursor text = cursor_over(format->info.text, strlen(format->info.text), false);
    bool has_id = false;
    size_t number = 1;
    for (struct span line; !format->info.print_fmt && cursor_line(&text, &line); number++) {
        int status = 0;
        line = trim(line);
        take_prefix(&line, "\xef\xbb\xbf"); /* a byte order mark */
        if (take_prefix(&line, "name:"))
            status = keep_text(format, line, &format->info.name, error);
        else if (take_prefix(&line, "ID:"))
            has_id = span_to_number(line, &format->info.id);
        else if (take_prefix(&line, "field"))
            status = add_field(format, line, error);
        else if (take_prefix(&line, "print fmt:")) /* its strings may hold line breaks */
            status = keep_text(format, trim((struct span){line.start, strlen(line.start)}),
                               &format->info.print_fmt, error);
        if (status < 0)
            return fail_within(error, status, "line %zu", number);
    }
    if (!format->info.name || !has_id)
        return fail(error, PERCH_SYNTAX, "a tracepoint's format needs a `name:` and an `ID:` line");
    return 0;
}

static void describe_fields(perch_format *format) {
    perch_format_info *info = &format->info;
    info->field_count = format->fields.count;
    const perch_field *first_own = perch_format_field(format, format->common_count);
    if (first_own) {
        info->common_size = first_own->offset;
        info->is_eventheader = text_equal(first_own->name, "eventheader_flags");
    } else if (format->fields.count) {
        const perch_field *last = &vec_last(&format->fields)->public;
        info->common_size = (size_t)last->offset + last->size;
    }
}

static int build(perch_format *format, struct span text, const char *system, perch_error *error) {
    format->info.text = arena_text(&format->arena, text.start, text.length);
    format->info.system = arena_text(&format->arena, system, strlen(system));
    if (!format->info.text || !format->info.system)
        return fail_memory(error);
    int status = parse_lines(format, error);
    if (status < 0)
        return status;
    describe_fields(format);
    if (!format->info.print_fmt)
        format->info.print_fmt = "";

    /* A `print fmt` that is beyond us leaves the fields as useful as ever. */
    perch_error cause;
    if (program_compile(format, &format->arena, &format->program, &cause) < 0 &&
        cause.reason == PERCH_NO_MEMORY)
        return fail_memory(error);
    format->info.is_printable = format->program != NULL;
    return 0;
}

int perch_format_parse(const char *text, size_t size, const perch_format_options *options,
                       perch_format **format, perch_error *error) {
    *format = NULL;
    perch_format_options own;
    int status = load_options(&own, options, error);
    if (status < 0)
        return status;
    if (own.long_size != 0 && own.long_size != 4 && own.long_size != 8)
        return fail(error, PERCH_INVALID, "a `long` has 4 or 8 bytes, not %u", own.long_size);
    if ((unsigned)own.byte_order > PERCH_BIG_ENDIAN)
        return fail(error, PERCH_INVALID, "there is no byte order %u", own.byte_order);
    if (size > FORMAT_SIZE_LIMIT)
        return fail(error, PERCH_TOO_LARGE, "a tracepoint's format is longer than 1 MiB");

    perch_format *made = calloc(1, sizeof *made);
    if (!made)
        return fail_memory(error);
    made->long_size = own.long_size ? own.long_size : sizeof(long);
    made->big_endian = own.byte_order ? own.byte_order == PERCH_BIG_ENDIAN : HOST_BIG_ENDIAN;
    status = build(made, (struct span){text, size}, own.system ? own.system : "", error);
    if (status < 0)
        perch_format_free(made);
    else
        *format = made;
    return status;
}

void perch_format_free(perch_format *format) {
    if (!format)
        return;
    vec_free(&format->fields);
    arena_free(&format->arena);
    free(format);
}

const perch_format_info *perch_format_get_info(const perch_format *format) {
    return format ? &format->info : NULL;
}

const perch_field *perch_format_field(const perch_format *format, size_t index) {
    return format && index < format->fields.count ? &format->fields.items[index].public : NULL;
}

const struct field *format_find_field(const perch_format *format, struct span name) {
    vec_each (field, &format->fields)
        if (span_equals(name, field->public.name))
            return field;
    return NULL;
}

const perch_field *perch_format_find_field(const perch_format *format, const char *name) {
    struct span wanted = {name, strlen(name)};
    return format ? (const perch_field *)format_find_field(format, wanted) : NULL;
}
