/* EventHeader: user_events whose every event carries the definitions of its own fields.
 *
 *     u8 flags, version; u16 id, tag; u8 opcode, level
 *     { u16 size, kind; u8 data[size] }...     extensions; one of them holds the definitions
 *     the fields' values
 *
 * Nothing is aligned, and a flag gives the byte order, whatever the recording's is.
 */
#pragma once

#include <perch/tracepoint.h>

#include "base/cursor.h"

struct eventheader {
    perch_eventheader public;
    struct cursor definitions, values;
};

/* `bytes` start at the field `eventheader_flags`. The tracepoint's name is the provider's, the
 * level and the keyword, as in "Provider_L5K1". */
int eventheader_parse(const char *tracepoint, struct cursor bytes, struct eventheader *event,
                      perch_error *error);

enum { ENCODING_STRUCT = 1 };

struct definition {
    const char *name;
    uint8_t encoding;
    uint8_t format; /* for a struct, the number of definitions after it that are its members */
    uint16_t tag;
    bool is_array;
    uint16_t count; /* of an array; 0 when it stands before the elements */
};

/* The cursor fails if the definition is cut short or makes no sense. */
struct definition definition_read(struct cursor *definitions);

/* The size of each value, or 0 if they differ. */
size_t definition_value_size(const struct definition *definition);

/* The type of its values, without any bytes. */
perch_field_value definition_type(const struct definition *definition, bool big_endian);

/* Reads one value, or one element of an array. */
perch_field_value definition_read_value(const struct definition *definition, struct cursor *values);
