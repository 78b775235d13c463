/* Typed values, and their text and JSON. */
#pragma once

#include <perch/tracepoint.h>

#include "base/out.h"

/* What stands for a value that lies outside its record. */
#define MARK_MISSING "<missing>"

static inline bool type_is_integer(perch_type type) {
    return type >= PERCH_TYPE_UNSIGNED && type <= PERCH_TYPE_PORT;
}

static inline bool type_is_text(perch_type type) {
    return type == PERCH_TYPE_TEXT || type == PERCH_TYPE_LATIN1;
}

static inline bool value_is_integer(const perch_field_value *value) {
    return !value->is_array && type_is_integer(value->type);
}

/* Sets `number` or `real` from the bytes, if the value has one. */
void value_load(perch_field_value *value);

/* `style` has PERCH_STYLE_* bits. */
void value_write(const perch_field_value *value, unsigned style, struct out *out);

/* Hands text in memory to a caller, as the render functions of <perch/tracepoint.h> promise. */
int deliver_text(struct out *out, char *text, size_t size, perch_error *error);

/* Spellings that `print fmt` shares. */

#define UPPER_HEX_DIGITS "0123456789ABCDEF"

/* Lower-case pairs of digits with `separator` between them. */
void write_hex_bytes(struct out *out, const uint8_t *bytes, size_t size, const char *separator);
void write_upper_hex(struct out *out, uint64_t value);

enum { UUID_SIZE = 16, IPV4_SIZE = 4, IPV6_SIZE = 16 };
void write_uuid(struct out *out, const uint8_t bytes[UUID_SIZE], bool upper_case);
void write_ip_address(struct out *out, const uint8_t *bytes, size_t size);

/* As "2033-05-18T03:33:20". Returns false, and writes nothing, for a year that no int holds. */
bool write_date(struct out *out, int64_t seconds);
