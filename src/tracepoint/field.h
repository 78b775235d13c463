/* One field of a tracepoint: where its bytes are, and what they mean. */
#pragma once

#include <perch/tracepoint.h>

#include "base/arena.h"
#include "base/cursor.h"
#include "tracepoint/integer.h"

enum field_place {
    PLACE_FIXED,
    PLACE_REST,     /* from its offset to the end of the data */
    PLACE_ABSOLUTE, /* __data_loc: the fixed part holds an offset and a length */
    PLACE_RELATIVE, /* __rel_loc: likewise, but the offset counts from the fixed part's end */
};

struct field {
    perch_field public; /* first, so that a pointer to it is a pointer to the field */
    enum field_place place;
    struct integer_type element; /* the field's own type unless it is an array or a text */
    /* perf-decode trusts fewer declarations than we do, and shows the rest in hex. */
    perch_type perf_decode_type;
    bool big_endian;
};

/* Parses a line such as "field:int pid; offset:8; size:4; signed:1;". */
int field_parse(struct span line, unsigned long_size, bool big_endian, struct arena *arena,
                struct field *field, perch_error *error);

/* Whether it is one number. */
bool field_is_scalar(const struct field *field);

/* A cursor over all of the field's bytes, which has failed if they lie outside the data. */
struct cursor field_bytes(const struct field *field, const uint8_t *raw, size_t raw_size);

/* The quick way to a field that is one number. Returns false for any other, and if it lies outside
 * the data. */
static ALWAYS_INLINE bool field_read_number(const struct field *field, const uint8_t *raw,
                                            size_t raw_size, uint64_t *number) {
    struct cursor data = cursor_over(raw, raw_size, field->big_endian);
    if (field->place != PLACE_FIXED || field->public.is_array)
        return false;
    cursor_skip(&data, field->public.offset);
    if (field->public.size == sizeof *number && cursor_left(&data) >= sizeof *number) {
        *number = cursor_u64(&data);
        return true;
    }
    struct cursor rest = data;
    uint64_t value = cursor_unsigned(&rest, field->public.size);
    if (rest.failed)
        return false;
    *number = integer_convert(
        value, (struct integer_type){(uint8_t)field->public.size, field->element.is_signed});
    return true;
}

/* As perch_field_read, but takes the bytes to be of `type`. */
bool field_read_as(const struct field *field, perch_type type, const uint8_t *raw, size_t raw_size,
                   perch_field_value *value);
