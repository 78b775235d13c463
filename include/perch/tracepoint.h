/* Tracepoints as typed data. Look a field up once, then read it from each sample:
 *
 *     const perch_field *pid = perch_format_find_field(perch_event_format(event), "next_pid");
 *     perch_field_value value;
 *     if (perch_field_read(pid, record->sample->raw, record->sample->raw_size, &value))
 *         printf("%d\n", (int)value.number);
 *
 * A format and its fields never change, so any number of threads may use them at once.
 *
 * Threads: a handle, with the formats and values that it lends, is for one thread at a time.
 */
#ifndef PERCH_TRACEPOINT_H
#define PERCH_TRACEPOINT_H

#include <perch/reader.h>

PERCH_BEGIN_DECLS

/* Values */

/* What a value's bytes mean. */
typedef enum perch_type {
    PERCH_TYPE_BYTES,
    PERCH_TYPE_UNSIGNED, /* this and the next six have a `number` */
    PERCH_TYPE_SIGNED,
    PERCH_TYPE_HEX, /* a pointer, or a number that reads best in hex */
    PERCH_TYPE_BOOLEAN,
    PERCH_TYPE_ERRNO,
    PERCH_TYPE_TIME, /* seconds since 1970 */
    PERCH_TYPE_PORT,
    PERCH_TYPE_FLOAT,
    PERCH_TYPE_TEXT,       /* UTF-8, -16 or -32 as `unit` says, without a terminator or a BOM */
    PERCH_TYPE_LATIN1,     /* text of one byte a character */
    PERCH_TYPE_UUID,       /* 16 bytes */
    PERCH_TYPE_IP_ADDRESS, /* 4 or 16 bytes */
    PERCH_TYPE_NULL,       /* a field that may be left empty, and is */
} perch_type;

/* It points into the bytes that it was read from. */
typedef struct perch_field_value {
    const uint8_t *bytes;
    size_t size;
    union {
        uint64_t number; /* extended to 64 bits by its sign, if it has one */
        double real;     /* for PERCH_TYPE_FLOAT */
    };
    perch_type type; /* of each element, in an array */
    uint8_t unit;    /* the size of an array's element, or of a text's code unit */
    bool is_array;   /* of size / unit elements */
    bool is_signed;
    bool big_endian;
} perch_field_value; /* its layout is final */

/* Returns false past the end of the array. */
PERCH_API bool perch_field_value_element(const perch_field_value *array, size_t index,
                                         perch_field_value *element);

/* Formats */

/* The layout of one tracepoint's raw data, from its `format` file in tracefs. */
typedef struct perch_format perch_format;

typedef struct perch_field {
    const char *name;
    const char *declaration; /* as "char comm[16]" */
    uint32_t offset, size;   /* of its fixed part, which may only say where the value is */
    perch_type type;
    bool is_array;
    bool is_common; /* one of those that start every tracepoint */
} perch_field;

/* NULL unless the event is a tracepoint whose format is known. It lasts as long as the event. */
PERCH_API const perch_format *perch_event_format(const perch_event *event);

typedef struct perch_format_options {
    size_t size;
    const char *system;          /* as "sched"; the text does not say */
    unsigned long_size;          /* 4 or 8 bytes; by default as on this machine */
    perch_byte_order byte_order; /* of the raw data */
} perch_format_options;

/* Parses the text of a `format` file, which need not outlive the call. */
PERCH_API int perch_format_parse(const char *text, size_t size, const perch_format_options *options,
                                 perch_format **format, perch_error *error);

/* Reads the running kernel's format for a name such as "sched:sched_switch". */
PERCH_API int perch_format_load(const char *name, perch_format **format, perch_error *error);

/* Only for formats from those two functions. */
PERCH_API void perch_format_free(perch_format *format);

typedef struct perch_format_info {
    const char *system, *name;
    uint64_t id;           /* an attr's `config` */
    const char *text;      /* the whole file */
    const char *print_fmt; /* what follows "print fmt: " */
    bool is_printable;     /* perch can evaluate that; else it prints name=value */
    bool is_eventheader;   /* each event describes its own fields: use a perch_walk */
    size_t field_count;
    size_t common_size; /* where the event's own part of the raw data starts */
} perch_format_info;

/* All of these last as long as the format. A field that does not exist is NULL, and a NULL format
 * has no fields. */
PERCH_API const perch_format_info *perch_format_get_info(const perch_format *format);
PERCH_API const perch_field *perch_format_field(const perch_format *format, size_t index);
PERCH_API const perch_field *perch_format_find_field(const perch_format *format, const char *name);

/* Reads a field from a sample's raw data without allocating. Returns false for a NULL field, and
 * for one that lies outside the data. */
PERCH_API bool perch_field_read(const perch_field *field, const void *raw, size_t raw_size,
                                perch_field_value *value);

/* The texts that a recording stores beside its formats. */
typedef enum perch_tracing_part {
    PERCH_TRACING_HEADER_PAGE,
    PERCH_TRACING_HEADER_EVENT,
    PERCH_TRACING_KALLSYMS,
    PERCH_TRACING_PRINTK,
    PERCH_TRACING_COMMAND_LINES,
} perch_tracing_part;

/* NULL if the recording has no such thing. Both last as long as the header. */
PERCH_API const char *perch_header_tracing_text(const perch_header *header,
                                                perch_tracing_part part);
PERCH_API const perch_format *perch_header_format(const perch_header *header, size_t index);

/* Walking the fields of one event, be it a plain tracepoint or an EventHeader event */

typedef struct perch_walk perch_walk;

typedef enum perch_item_kind {
    PERCH_ITEM_VALUE, /* an array of fixed-size values is one of these too */
    PERCH_ITEM_STRUCT,
    PERCH_ITEM_STRUCT_END,
    PERCH_ITEM_ARRAY, /* of structs or texts; its elements follow */
    PERCH_ITEM_ARRAY_END,
} perch_item_kind;

typedef struct perch_item {
    perch_item_kind kind;
    const char *name; /* with its ";key=value" attributes, if it has any */
    uint16_t tag;
    uint8_t encoding, format; /* EventHeader's own codes, without their flag bits */
    bool is_element;          /* of the array that is being walked */
    uint32_t count;           /* an array's elements, or a struct's members */
    perch_field_value value;
} perch_item;

typedef struct perch_eventheader {
    const char *provider; /* of provider_size bytes, without a NUL */
    size_t provider_size;
    const char *name;    /* with its attributes */
    const char *options; /* what follows the keyword in the tracepoint's name */
    uint64_t keyword;
    uint16_t id, tag;
    uint8_t flags, version, opcode, level;
    const uint8_t *activity, *related_activity; /* 16 bytes each, or NULL */
} perch_eventheader;

typedef struct perch_walk_options {
    size_t size;
    uint32_t item_limit; /* for one event; 4096 by default */
    bool common_fields;  /* start with those */
    /* Give each field's definition once, and read no values. An array is then one item that has
     * value.is_array, and a `count` of 0 if each event sets its own. */
    bool definitions_only;
} perch_walk_options;

PERCH_API int perch_walk_new(const perch_walk_options *options, perch_walk **walk,
                             perch_error *error);
PERCH_API void perch_walk_free(perch_walk *walk);

/* Starts, or starts again, on a sample's raw data, which must outlive the walk over it. Neither
 * this call nor those below allocate. */
PERCH_API int perch_walk_start(perch_walk *walk, const perch_format *format, const void *raw,
                               size_t raw_size, perch_error *error);

/* Returns 1 and lends an item until the next call, or 0 at the end. */
PERCH_API int perch_walk_next(perch_walk *walk, const perch_item **item, perch_error *error);

/* Passes over the rest of the struct or array that the last item began, if it began one. */
PERCH_API int perch_walk_skip(perch_walk *walk, perch_error *error);

/* NULL for a plain tracepoint. It is lent until the next start. */
PERCH_API const perch_eventheader *perch_walk_eventheader(const perch_walk *walk);

/* Text and JSON
 *
 * These calls work as snprintf does: they write at most `size` bytes, a NUL included, and return
 * the length of the whole text. The text is always valid UTF-8 without control codes. */

enum perch_style {
    PERCH_STYLE_JSON = 1 << 0,   /* else a value is bare text, and fields are name=value */
    PERCH_STYLE_SPACED = 1 << 1, /* a space after each comma and colon of JSON */
    PERCH_STYLE_TAGS = 1 << 2,   /* a tagged field's name ends in ";tag=0xBEEF" */
    PERCH_STYLE_COMMON_FIELDS = 1 << 3,
    PERCH_STYLE_HEX_AS_NUMBER = 1 << 4,
    PERCH_STYLE_TIME_AS_NUMBER = 1 << 5,
    PERCH_STYLE_ERRNO_AS_NUMBER = 1 << 6,
    PERCH_STYLE_ODD_BOOLEAN_AS_TEXT = 1 << 7, /* "BOOL(2)" for one that is neither 0 nor 1 */
    PERCH_STYLE_NON_FINITE_AS_NULL = 1 << 8,  /* else "inf" or "nan" */
    PERCH_STYLE_FULL_PRECISION = 1 << 9,      /* floats get 9 or 17 digits, not the fewest */
    PERCH_STYLE_CONTROLS_AS_SPACES = 1 << 10, /* else they are escaped */
    PERCH_STYLE_OMIT_SAME_TID = 1 << 11,      /* in meta, leave out a tid that equals the pid */
};

/* `style` has PERCH_STYLE_* bits. */
PERCH_API int perch_field_value_render(const perch_field_value *value, unsigned style, char *text,
                                       size_t size, perch_error *error);

typedef enum perch_render_part {
    PERCH_RENDER_ALL,    /* the next three, which in JSON make one object */
    PERCH_RENDER_NAME,   /* "system:tracepoint", "provider:event" or the event's name */
    PERCH_RENDER_FIELDS, /* in JSON, an object; only a sample has any */
    PERCH_RENDER_META,   /* likewise an object: when, where and who */
} perch_render_part;

typedef struct perch_render_options {
    size_t size;
    perch_render_part part;
    unsigned style;
    /* Which keys meta has, separated by commas. By default: time, cpu, pid, tid, id, version,
     * level, keyword, opcode, tag, activity, relatedActivity. Also: provider, event, options,
     * flags. Keys without a value are left out. */
    const char *meta;
} perch_render_options;

/* Renders any record as `export -f perf-decode` does. With a header that knows the wall clock,
 * time is UTC; otherwise, and for a NULL header, it is in seconds. */
PERCH_API int perch_record_render(const perch_record *record, const perch_header *header,
                                  const perch_render_options *options, char *text, size_t size,
                                  perch_error *error);

PERCH_END_DECLS

#endif
