#include "tracepoint/field.h"

#include "base/error.h"
#include "tracepoint/lexer.h"
#include "tracepoint/value.h"

struct declaration {
    struct type_name type;
    struct span name;
    enum field_place place;
    bool is_pointer, is_array;
    uint64_t count; /* of an array; 0 unless it is a plain number */
};

static void parse_brackets(struct lexer *lexer, struct declaration *declaration) {
    struct span count = lexer->token;
    if (lexer->kind == TOKEN_NUMBER) {
        lexer_advance(lexer);
        if (declaration->is_array || !lexer_at(lexer, "]") ||
            !span_to_number(count, &declaration->count))
            declaration->count = 0;
    }
    declaration->is_array = true;
    while (lexer->kind != TOKEN_END && !lexer_take(lexer, "]"))
        lexer_advance(lexer);
}

static void skip_attribute(struct lexer *lexer) {
    size_t depth = 0;
    do {
        depth += lexer_at(lexer, "(");
        depth -= depth && lexer_at(lexer, ")");
        lexer_advance(lexer);
    } while (depth && lexer->kind != TOKEN_END);
}

/* The last word is the name, and those before it are the type. */
static struct declaration parse_declaration(struct span text) {
    struct declaration declaration = {0};
    for (struct lexer lexer = lexer_over(text); lexer.kind != TOKEN_END;) {
        if (lexer_take(&lexer, "__data_loc")) {
            declaration.place = PLACE_ABSOLUTE;
        } else if (lexer_take(&lexer, "__rel_loc")) {
            declaration.place = PLACE_RELATIVE;
        } else if (lexer_take(&lexer, "__attribute__")) {
            skip_attribute(&lexer);
        } else if (lexer_take(&lexer, "[")) {
            parse_brackets(&lexer, &declaration);
        } else {
            declaration.is_pointer |= lexer_at(&lexer, "*");
            if (lexer.kind == TOKEN_WORD && declaration.name.length)
                type_name_add(&declaration.type, declaration.name);
            if (lexer.kind == TOKEN_WORD)
                declaration.name = lexer.token;
            lexer_advance(&lexer);
        }
    }
    return declaration;
}

/* The size of one element, or 0 if nothing tells. */
static uint64_t element_size(const struct field *field, const struct declaration *declaration,
                             unsigned long_size) {
    if (field->place == PLACE_FIXED && !declaration->is_array)
        return field->public.size;
    if (field->place == PLACE_FIXED && declaration->count)
        return field->public.size % declaration->count ? 0
                                                       : field->public.size / declaration->count;
    return declaration->is_pointer ? long_size
                                   : type_name_resolve(&declaration->type, long_size).size;
}

static perch_type number_type(const struct field *field, const struct declaration *declaration) {
    if (declaration->is_pointer)
        return PERCH_TYPE_HEX;
    if (declaration->type.is_bool)
        return PERCH_TYPE_BOOLEAN;
    if (declaration->type.is_float && field->element.size >= sizeof(float))
        return PERCH_TYPE_FLOAT;
    return field->element.is_signed ? PERCH_TYPE_SIGNED : PERCH_TYPE_UNSIGNED;
}

static void choose_type(struct field *field, const struct declaration *declaration,
                        unsigned long_size) {
    const struct type_name *type = &declaration->type;
    uint64_t size = element_size(field, declaration, long_size);
    bool is_many = declaration->is_array || field->place != PLACE_FIXED;
    bool is_character = type->is_char && !type->is_signed && !type->is_unsigned &&
                        !declaration->is_pointer && size == 1;
    field->element.size = 1;
    if (!is_integer_size(size) || (type->is_struct && !declaration->is_pointer)) {
        field->public.type = field->perf_decode_type = PERCH_TYPE_BYTES;
    } else if (is_character) {
        field->public.type = is_many ? PERCH_TYPE_TEXT : number_type(field, declaration);
        field->perf_decode_type = PERCH_TYPE_LATIN1;
    } else {
        field->element.size = (uint8_t)size;
        field->public.is_array = is_many;
        field->public.type = number_type(field, declaration);
        bool is_opaque =
            type->is_foreign || type->is_bool || (type->is_unsigned && type->longs == 1);
        field->perf_decode_type = is_opaque ? PERCH_TYPE_HEX : field->public.type;
    }
}

/* Finds "key:VALUE;" in a line. */
static bool find_property(struct span line, const char *key, struct span *value) {
    const char *end = line.start + line.length;
    const char *start = memmem(line.start, line.length, key, strlen(key));
    if (!start)
        return false;
    for (start += strlen(key); start < end && *start == ' ';)
        start++;
    const char *semicolon = memchr(start, ';', (size_t)(end - start));
    *value = (struct span){start, (size_t)((semicolon ? semicolon : end) - start)};
    return true;
}

static bool find_number(struct span line, const char *key, uint32_t *number) {
    struct span text;
    uint64_t value;
    if (!find_property(line, key, &text) || !span_to_number(text, &value) || value > UINT32_MAX)
        return false;
    *number = (uint32_t)value;
    return true;
}

int field_parse(struct span line, unsigned long_size, bool big_endian, struct arena *arena,
                struct field *field, perch_error *error) {
    *field = (struct field){.big_endian = big_endian};
    struct span text;
    if (!find_property(line, ":", &text) || !find_number(line, "offset:", &field->public.offset) ||
        !find_number(line, "size:", &field->public.size))
        return fail(error, PERCH_SYNTAX, "a field needs a declaration, an offset and a size");
    struct declaration declaration = parse_declaration(text);
    if (!declaration.name.length)
        return fail(error, PERCH_SYNTAX, "a field has no name");

    /* Kernels before 2.6.32 do not say. */
    uint32_t is_signed = type_name_resolve(&declaration.type, long_size).is_signed;
    find_number(line, "signed:", &is_signed);
    field->element.is_signed = is_signed && !declaration.is_pointer;
    field->place = field->public.size ? declaration.place : PLACE_REST;
    choose_type(field, &declaration, long_size);

    field->public.name = arena_text(arena, declaration.name.start, declaration.name.length);
    field->public.declaration = arena_text(arena, text.start, text.length);
    return field->public.name && field->public.declaration ? 0 : fail_memory(error);
}

bool field_is_scalar(const struct field *field) {
    return !field->public.is_array && type_is_integer(field->public.type);
}

struct cursor field_bytes(const struct field *field, const uint8_t *raw, size_t raw_size) {
    struct cursor data = cursor_over(raw, raw_size, field->big_endian);
    cursor_seek(&data, field->public.offset);
    if (field->place == PLACE_FIXED)
        return cursor_slice(&data, field->public.size);
    if (field->place == PLACE_REST)
        return cursor_slice(&data, cursor_left(&data));

    uint64_t location = cursor_unsigned(&data, field->public.size);
    cursor_seek(&data, (location & UINT16_MAX) + (field->place == PLACE_RELATIVE ? data.at : 0));
    /* The early form of two bytes has no length, and always points at a string. */
    if (field->public.size == sizeof(uint16_t)) {
        struct cursor string = data;
        cursor_string(&string);
        return string.failed ? string : cursor_slice(&data, string.at - data.at);
    }
    return cursor_slice(&data, location >> 16 & UINT16_MAX);
}

bool field_read_as(const struct field *field, perch_type type, const uint8_t *raw, size_t raw_size,
                   perch_field_value *value) {
    struct cursor bytes = field_bytes(field, raw, raw_size);
    if (bytes.failed)
        return false;
    *value = (perch_field_value){.bytes = bytes.bytes,
                                 .size = bytes.size,
                                 .type = type,
                                 .unit = field->element.size,
                                 .is_array = field->public.is_array,
                                 .is_signed = field->element.is_signed,
                                 .big_endian = field->big_endian};
    if (type_is_text(type))
        value->size = cursor_padded_text(&bytes, bytes.size).length;
    else
        value_load(value);
    return true;
}

bool perch_field_read(const perch_field *field, const void *raw, size_t raw_size,
                      perch_field_value *value) {
    return field && field_read_as((const struct field *)field, field->type, raw, raw_size, value);
}
