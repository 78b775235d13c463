#include "tracepoint/value.h"

#include <arpa/inet.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/escape.h"
#include "tracepoint/integer.h"

void value_load(perch_field_value *value) {
    struct cursor bytes = cursor_over(value->bytes, value->size, value->big_endian);
    if (value_is_integer(value)) {
        value->number = value->is_signed ? (uint64_t)cursor_signed(&bytes, value->size)
                                         : cursor_unsigned(&bytes, value->size);
    } else if (value->type == PERCH_TYPE_FLOAT && !value->is_array) {
        value->number = cursor_unsigned(&bytes, value->size);
        union {
            uint32_t bits;
            float real;
        } single = {(uint32_t)value->number};
        if (value->size == sizeof single)
            value->real = single.real;
    }
}

bool perch_field_value_element(const perch_field_value *array, size_t index,
                               perch_field_value *element) {
    if (!array->is_array || !array->unit || index >= array->size / array->unit)
        return false;
    *element = *array;
    element->bytes += index * element->unit;
    element->size = element->unit;
    element->is_array = false;
    value_load(element);
    return true;
}

void write_hex_bytes(struct out *out, const uint8_t *bytes, size_t size, const char *separator) {
    for (size_t i = 0; i < size; i++) {
        if (i)
            out_text(out, separator);
        out_hex_padded(out, bytes[i], 2, '0');
    }
}

void write_upper_hex(struct out *out, uint64_t value) {
    char text[sizeof "0x" + 2 * sizeof value], *end = text + sizeof text, *at = end;
    do
        *--at = UPPER_HEX_DIGITS[value & 15];
    while (value >>= 4);
    *--at = 'x';
    *--at = '0';
    out_bytes(out, at, (size_t)(end - at));
}

void write_uuid(struct out *out, const uint8_t bytes[UUID_SIZE], bool upper_case) {
    const char *digits = upper_case ? UPPER_HEX_DIGITS : HEX_DIGITS;
    for (size_t i = 0; i < UUID_SIZE; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            out_char(out, '-');
        out_char(out, digits[bytes[i] >> 4]);
        out_char(out, digits[bytes[i] & 15]);
    }
}

void write_ip_address(struct out *out, const uint8_t *bytes, size_t size) {
    char text[INET6_ADDRSTRLEN];
    out_text(out, inet_ntop(size == IPV4_SIZE ? AF_INET : AF_INET6, bytes, text, sizeof text));
}

bool write_date(struct out *out, int64_t seconds) {
    time_t time = (time_t)seconds;
    struct tm date;
    if (time != seconds || !gmtime_r(&time, &date) || date.tm_year > INT_MAX - 1900)
        return false;
    out_format(out, "%04d-%02d-%02dT%02d:%02d:%02d", date.tm_year + 1900, date.tm_mon + 1,
               date.tm_mday, date.tm_hour, date.tm_min, date.tm_sec);
    return true;
}

/* Text */

enum { REPLACEMENT_CHARACTER = 0xfffd, LAST_CHARACTER = 0x10ffff, LONGEST_UTF8 = 4 };
enum { HIGH_SURROGATES = 0xd800, LOW_SURROGATES = 0xdc00, SURROGATES_END = 0xe000 };

static uint32_t read_character(struct cursor *text, size_t unit) {
    uint32_t code = (uint32_t)cursor_unsigned(text, unit);
    if (unit == sizeof(uint16_t) && code >= HIGH_SURROGATES && code < LOW_SURROGATES) {
        struct cursor rest = *text;
        uint32_t low = cursor_u16(&rest);
        if (low >= LOW_SURROGATES && low < SURROGATES_END) {
            *text = rest;
            return 0x10000 + ((code - HIGH_SURROGATES) << 10) + (low - LOW_SURROGATES);
        }
    }
    bool is_surrogate = code >= HIGH_SURROGATES && code < SURROGATES_END;
    return is_surrogate || code > LAST_CHARACTER || text->failed ? REPLACEMENT_CHARACTER : code;
}

static size_t encode_utf8(uint32_t code, char *text) {
    static const uint8_t lead_bits[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t length = 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    for (size_t i = length - 1; i > 0; i--, code >>= 6)
        text[i] = (char)(0x80 | (code & 0x3f));
    text[0] = (char)(lead_bits[length] | code);
    return length;
}

static void write_utf8(const char *text, size_t size, unsigned style, struct out *out) {
    __auto_type escape = style & PERCH_STYLE_JSON ? escape_json : escape_plain;
    size_t start = 0;
    for (size_t at = 0; style & PERCH_STYLE_CONTROLS_AS_SPACES && at < size; at++)
        if ((uint8_t)text[at] < ' ') {
            escape(out, text + start, at - start);
            out_char(out, ' ');
            start = at + 1;
        }
    escape(out, text + start, size - start);
}

static void write_text(const perch_field_value *value, unsigned style, struct out *out) {
    if (value->type == PERCH_TYPE_TEXT && value->unit == 1) {
        write_utf8((const char *)value->bytes, value->size, style, out);
        return;
    }
    struct cursor text = cursor_over(value->bytes, value->size, value->big_endian);
    while (cursor_left(&text)) {
        char piece[128];
        size_t size = 0;
        while (cursor_left(&text) && size + LONGEST_UTF8 <= sizeof piece)
            size += encode_utf8(read_character(&text, value->unit), piece + size);
        write_utf8(piece, size, style, out);
    }
}

/* Numbers */

static void write_integer(const perch_field_value *value, struct out *out) {
    if (value->is_signed)
        out_signed(out, (int64_t)value->number);
    else
        out_decimal(out, value->number);
}

static void write_labelled(const char *label, const perch_field_value *value, struct out *out) {
    out_text(out, label);
    out_char(out, '(');
    write_integer(value, out);
    out_char(out, ')');
}

static void write_errno(const perch_field_value *value, struct out *out) {
    const char *name = (int)value->number > 0 ? strerrorname_np((int)value->number) : NULL;
    write_labelled(name ? name : "ERRNO", value, out);
}

static void write_real(const perch_field_value *value, unsigned style, struct out *out) {
    bool is_single = value->size == sizeof(float);
    int most = is_single ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG;
    /* %g drops trailing zeros, so only a subnormal number can be shorter with fewer digits. */
    bool is_subnormal = fabs(value->real) < (is_single ? FLT_MIN : DBL_MIN);
    int fewest = is_subnormal ? 1 : is_single ? FLT_DIG : DBL_DIG;
    int digits = style & PERCH_STYLE_FULL_PRECISION ? most : fewest;
    char text[48];
    do
        snprintf(text, sizeof text, "%.*g", digits, value->real);
    while (digits++ < most && (is_single ? strtof(text, NULL) : strtod(text, NULL)) != value->real);

    /* The locale chose how to spell the point. */
    size_t whole = strspn(text, "-+0123456789einfa");
    out_bytes(out, text, whole);
    if (text[whole]) {
        out_char(out, '.');
        out_text(out, text + whole + strcspn(text + whole, "0123456789"));
    }
}

/* Writes a value that JSON has a number or a keyword for, or returns false. */
static bool write_bare(const perch_field_value *value, unsigned style, struct out *out) {
    static const unsigned as_number[] = {[PERCH_TYPE_HEX] = PERCH_STYLE_HEX_AS_NUMBER,
                                         [PERCH_TYPE_ERRNO] = PERCH_STYLE_ERRNO_AS_NUMBER,
                                         [PERCH_TYPE_TIME] = PERCH_STYLE_TIME_AS_NUMBER,
                                         [PERCH_TYPE_PORT] = 0};
    bool is_float = value->type == PERCH_TYPE_FLOAT;
    if (value->type == PERCH_TYPE_BOOLEAN) {
        if (value->number <= 1)
            out_text(out, value->number ? "true" : "false");
        else if (style & PERCH_STYLE_ODD_BOOLEAN_AS_TEXT)
            return false;
        else
            write_integer(value, out);
    } else if (type_is_integer(value->type)) {
        if (as_number[value->type] & ~style)
            return false;
        write_integer(value, out);
    } else if (is_float && isfinite(value->real)) {
        write_real(value, style, out);
    } else if (value->type == PERCH_TYPE_NULL ||
               (is_float && style & PERCH_STYLE_NON_FINITE_AS_NULL)) {
        out_text(out, "null");
    } else {
        return false;
    }
    return true;
}

/* Writes a value that JSON puts in quotes, without them. */
static void write_spelled(const perch_field_value *value, unsigned style, struct out *out) {
    if (type_is_text(value->type)) {
        write_text(value, style, out);
    } else if (value->type == PERCH_TYPE_HEX) {
        write_upper_hex(out, integer_bits(value->number, value->size));
    } else if (value->type == PERCH_TYPE_BOOLEAN) {
        write_labelled("BOOL", value, out);
    } else if (value->type == PERCH_TYPE_ERRNO) {
        write_errno(value, out);
    } else if (value->type == PERCH_TYPE_TIME) {
        if (!write_date(out, (int64_t)value->number))
            write_labelled("TIME", value, out);
    } else if (value->type == PERCH_TYPE_FLOAT) {
        write_real(value, style, out);
    } else if (value->type == PERCH_TYPE_UUID && value->size == UUID_SIZE) {
        write_uuid(out, value->bytes, false);
    } else if (value->type == PERCH_TYPE_IP_ADDRESS &&
               (value->size == IPV4_SIZE || value->size == IPV6_SIZE)) {
        write_ip_address(out, value->bytes, value->size);
    } else {
        write_hex_bytes(out, value->bytes, value->size, " ");
    }
}

static void write_array(const perch_field_value *array, unsigned style, struct out *out) {
    out_char(out, '[');
    perch_field_value element;
    for (size_t i = 0; perch_field_value_element(array, i, &element); i++) {
        if (i)
            out_bytes(out, ", ", style & PERCH_STYLE_SPACED ? 2 : 1);
        value_write(&element, style, out);
    }
    out_char(out, ']');
}

void value_write(const perch_field_value *value, unsigned style, struct out *out) {
    if (value->is_array) {
        write_array(value, style, out);
    } else if (!write_bare(value, style, out)) {
        if (style & PERCH_STYLE_JSON)
            out_char(out, '"');
        write_spelled(value, style, out);
        if (style & PERCH_STYLE_JSON)
            out_char(out, '"');
    }
}

int deliver_text(struct out *out, char *text, size_t size, perch_error *error) {
    const char *whole = out_string(out);
    if (!whole || out->size > INT_MAX)
        return fail_memory(error);
    if (size) {
        size_t kept = MIN(out->size, size - 1);
        while (kept && (whole[kept] & 0xc0) == 0x80) /* never half a character */
            kept--;
        memcpy(text, whole, kept);
        text[kept] = '\0';
    }
    return (int)out->size;
}

int perch_field_value_render(const perch_field_value *value, unsigned style, char *text,
                             size_t size, perch_error *error) {
    AUTO_OUT struct out out = out_to_memory();
    value_write(value, style, &out);
    return deliver_text(&out, text, size, error);
}
