#include "tracepoint/eventheader.h"

#include "base/error.h"
#include "tracepoint/value.h"

enum { FLAG_64_BIT = 1, FLAG_LITTLE_ENDIAN = 2, FLAG_EXTENSIONS = 4 };
enum { EXTENSION_DEFINITIONS = 1, EXTENSION_ACTIVITY = 2, EXTENSION_FOLLOWS = 0x8000 };

/* The header */

static bool read_name_number(const char **text, char letter, uint64_t *number) {
    if (**text != letter)
        return false;
    const char *digits = ++*text;
    /* Capitals are not digits here: they start the next part. */
    for (*number = 0; **text && strchr(HEX_DIGITS, **text); ++*text)
        *number = *number << 4 | (uint64_t)hex_value(**text);
    return *text > digits;
}

static bool parse_name(const char *tracepoint, perch_eventheader *header) {
    const char *at = strrchr(tracepoint, '_');
    if (!at)
        return false;
    header->provider = tracepoint;
    header->provider_size = (size_t)(at++ - tracepoint);
    uint64_t level;
    if (!read_name_number(&at, 'L', &level) || !read_name_number(&at, 'K', &header->keyword))
        return false;
    header->options = at;
    return level == header->level;
}

static bool take_extension(unsigned kind, struct cursor data, struct eventheader *event) {
    perch_eventheader *header = &event->public;
    if (kind == EXTENSION_DEFINITIONS) {
        if (header->name)
            return false;
        header->name = cursor_string(&data);
        event->definitions = data;
    } else if (kind == EXTENSION_ACTIVITY) {
        if (header->activity)
            return false;
        header->activity = cursor_bytes(&data, UUID_SIZE);
        if (cursor_left(&data))
            header->related_activity = cursor_bytes(&data, UUID_SIZE);
    }
    return kind != 0 && !data.failed;
}

int eventheader_parse(const char *tracepoint, struct cursor bytes, struct eventheader *event,
                      perch_error *error) {
    *event = (struct eventheader){0};
    perch_eventheader *header = &event->public;
    header->flags = cursor_u8(&bytes);
    bytes.big_endian = !(header->flags & FLAG_LITTLE_ENDIAN);
    header->version = cursor_u8(&bytes);
    header->id = cursor_u16(&bytes);
    header->tag = cursor_u16(&bytes);
    header->opcode = cursor_u8(&bytes);
    header->level = cursor_u8(&bytes);
    if (bytes.failed)
        return fail(error, PERCH_DAMAGED, "the event is too short for its header");
    if (header->flags & ~(FLAG_64_BIT | FLAG_LITTLE_ENDIAN | FLAG_EXTENSIONS))
        return fail(error, PERCH_UNSUPPORTED, "the event has the unknown flags %#x", header->flags);
    if (!parse_name(tracepoint, header))
        return fail(error, PERCH_DAMAGED, "the name %s does not fit an event of level %u",
                    tracepoint, header->level);

    for (bool more = header->flags & FLAG_EXTENSIONS; more;) {
        uint16_t size = cursor_u16(&bytes), kind = cursor_u16(&bytes);
        more = kind & EXTENSION_FOLLOWS;
        if (!take_extension(kind & ~EXTENSION_FOLLOWS, cursor_slice(&bytes, size), event))
            return fail(error, PERCH_DAMAGED, "an extension is cut short, repeated or invalid");
    }
    if (!header->name)
        return fail(error, PERCH_UNSUPPORTED, "the event does not describe its fields");
    event->values = bytes;
    return 0;
}

/* Definitions */

enum { ENCODING_BITS = 0x1f, FIXED_ARRAY = 0x20, VARIABLE_ARRAY = 0x40, FORMAT_FOLLOWS = 0x80 };
enum { FORMAT_BITS = 0x7f, TAG_FOLLOWS = 0x80 };

enum extent { EXTENT_NONE, EXTENT_FIXED, EXTENT_TERMINATED, EXTENT_COUNTED };

static const struct encoding {
    enum extent extent;
    uint8_t unit;
    perch_type default_type;
} encodings[ENCODING_BITS + 1] = {
    [2] = {EXTENT_FIXED, 1, PERCH_TYPE_UNSIGNED},  [3] = {EXTENT_FIXED, 2, PERCH_TYPE_UNSIGNED},
    [4] = {EXTENT_FIXED, 4, PERCH_TYPE_UNSIGNED},  [5] = {EXTENT_FIXED, 8, PERCH_TYPE_UNSIGNED},
    [6] = {EXTENT_FIXED, 16, PERCH_TYPE_BYTES},    [7] = {EXTENT_TERMINATED, 1, PERCH_TYPE_TEXT},
    [8] = {EXTENT_TERMINATED, 2, PERCH_TYPE_TEXT}, [9] = {EXTENT_TERMINATED, 4, PERCH_TYPE_TEXT},
    [10] = {EXTENT_COUNTED, 1, PERCH_TYPE_TEXT},   [11] = {EXTENT_COUNTED, 2, PERCH_TYPE_TEXT},
    [12] = {EXTENT_COUNTED, 4, PERCH_TYPE_TEXT},   [13] = {EXTENT_COUNTED, 1, PERCH_TYPE_BYTES},
};

enum format_code {
    FORMAT_UNSIGNED = 1,
    FORMAT_SIGNED,
    FORMAT_HEX,
    FORMAT_ERRNO,
    FORMAT_PID,
    FORMAT_TIME,
    FORMAT_BOOLEAN,
    FORMAT_FLOAT,
    FORMAT_BYTES,
    FORMAT_LATIN1,
    FORMAT_UTF,
    FORMAT_UTF_WITH_BOM,
    FORMAT_XML,
    FORMAT_JSON,
    FORMAT_UUID,
    FORMAT_PORT,
    FORMAT_IP_ADDRESS,
    FORMAT_OLD_IP_ADDRESS,
};

/* The formats of a fixed size. Sizes are powers of two, so a set of them is their sum. */
static const struct sized_format {
    perch_type type;
    uint8_t sizes, signed_sizes;
} sized_formats[FORMAT_BITS + 1] = {
    [FORMAT_UNSIGNED] = {PERCH_TYPE_UNSIGNED, 1 | 2 | 4 | 8},
    [FORMAT_SIGNED] = {PERCH_TYPE_SIGNED, 1 | 2 | 4 | 8, 1 | 2 | 4 | 8},
    [FORMAT_HEX] = {PERCH_TYPE_HEX, 1 | 2 | 4 | 8},
    [FORMAT_ERRNO] = {PERCH_TYPE_ERRNO, 4, 4},
    [FORMAT_PID] = {PERCH_TYPE_SIGNED, 4, 4},
    [FORMAT_TIME] = {PERCH_TYPE_TIME, 4 | 8, 4 | 8},
    [FORMAT_BOOLEAN] = {PERCH_TYPE_BOOLEAN, 1 | 2 | 4, 4},
    [FORMAT_FLOAT] = {PERCH_TYPE_FLOAT, 4 | 8},
    [FORMAT_UUID] = {PERCH_TYPE_UUID, 16},
    [FORMAT_PORT] = {PERCH_TYPE_PORT, 2},
    [FORMAT_IP_ADDRESS] = {PERCH_TYPE_IP_ADDRESS, 4 | 16},
    [FORMAT_OLD_IP_ADDRESS] = {PERCH_TYPE_IP_ADDRESS, 4 | 16},
};

struct definition definition_read(struct cursor *definitions) {
    struct definition definition = {.name = cursor_string(definitions)};
    uint8_t encoding = cursor_u8(definitions);
    uint8_t format = encoding & FORMAT_FOLLOWS ? cursor_u8(definitions) : 0;
    definition.encoding = encoding & ENCODING_BITS;
    definition.format = format & FORMAT_BITS;
    definition.tag = format & TAG_FOLLOWS ? cursor_u16(definitions) : 0;
    definition.is_array = encoding & (FIXED_ARRAY | VARIABLE_ARRAY);
    definition.count = encoding & FIXED_ARRAY ? cursor_u16(definitions) : 0;

    bool is_known = definition.encoding == ENCODING_STRUCT || encodings[definition.encoding].extent;
    if (!is_known || (encoding & FIXED_ARRAY && (encoding & VARIABLE_ARRAY || !definition.count)))
        cursor_fail(definitions);
    return definition;
}

size_t definition_value_size(const struct definition *definition) {
    const struct encoding *encoding = &encodings[definition->encoding];
    return encoding->extent == EXTENT_FIXED ? encoding->unit : 0;
}

/* Values */

static void apply_sized_format(const struct sized_format *format, size_t size,
                               perch_field_value *value) {
    if (size & (size - 1) || !(size & format->sizes))
        return;
    value->type = format->type;
    value->unit = (uint8_t)size;
    value->is_signed = size & format->signed_sizes;
    value->big_endian |= format->type == PERCH_TYPE_PORT;
}

/* A format that does not suit the encoding leaves its default type. */
perch_field_value definition_type(const struct definition *definition, bool big_endian) {
    const struct encoding *encoding = &encodings[definition->encoding];
    perch_field_value value = {
        .type = encoding->default_type, .unit = encoding->unit, .big_endian = big_endian};
    bool is_string = encoding->extent != EXTENT_FIXED;
    unsigned format = definition->format;
    if (format == FORMAT_BYTES)
        value.type = PERCH_TYPE_BYTES;
    else if (format == FORMAT_LATIN1 && value.unit == 1)
        value.type = PERCH_TYPE_LATIN1;
    else if (is_string ? format >= FORMAT_UTF && format <= FORMAT_JSON
                       : format == FORMAT_UTF && (value.unit == 2 || value.unit == 4))
        value.type = PERCH_TYPE_TEXT;
    else if (!is_string)
        apply_sized_format(&sized_formats[format], value.unit, &value);
    return value;
}

static void obey_byte_order_mark(perch_field_value *text) {
    static const struct {
        const char *bytes;
        uint8_t size, unit;
        bool big_endian;
    } marks[] = {
        {"\xff\xfe\0\0", 4, 4, false}, {"\0\0\xfe\xff", 4, 4, true},  {"\xff\xfe", 2, 2, false},
        {"\xfe\xff", 2, 2, true},      {"\xef\xbb\xbf", 3, 1, false},
    };
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (text->size >= marks[i].size &&
            memcmp(text->bytes, marks[i].bytes, marks[i].size) == 0) {
            text->bytes += marks[i].size;
            text->size -= marks[i].size;
            text->unit = marks[i].unit;
            text->big_endian = marks[i].big_endian;
            return;
        }
}

static struct cursor read_extent(const struct encoding *encoding, struct cursor *values) {
    if (encoding->extent == EXTENT_FIXED)
        return cursor_slice(values, encoding->unit);
    if (encoding->extent == EXTENT_COUNTED)
        return cursor_slice(values, (size_t)cursor_u16(values) * encoding->unit);
    size_t size = 0;
    for (struct cursor ahead = *values; cursor_unsigned(&ahead, encoding->unit);)
        size += encoding->unit;
    struct cursor text = cursor_slice(values, size);
    cursor_skip(values, encoding->unit);
    return text;
}

perch_field_value definition_read_value(const struct definition *definition,
                                        struct cursor *values) {
    const struct encoding *encoding = &encodings[definition->encoding];
    const struct sized_format *format = &sized_formats[definition->format];
    perch_field_value value = definition_type(definition, values->big_endian);
    struct cursor bytes = read_extent(encoding, values);
    value.bytes = bytes.bytes;
    value.size = bytes.size;

    /* Counted bytes with a format of a fixed size make a field that may be null. */
    if (encoding->extent == EXTENT_COUNTED && encoding->unit == 1 && format->sizes) {
        if (value.size == 0)
            value.type = PERCH_TYPE_NULL;
        apply_sized_format(format, value.size, &value);
    }
    if (value.type == PERCH_TYPE_TEXT && definition->format >= FORMAT_UTF_WITH_BOM &&
        definition->format <= FORMAT_JSON)
        obey_byte_order_mark(&value);
    value_load(&value);
    return value;
}
