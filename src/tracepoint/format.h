/* A tracepoint's `format` file, parsed. */
#pragma once

#include "base/vec.h"
#include "tracepoint/field.h"

enum { FORMAT_SIZE_LIMIT = 1 << 20, FORMAT_FIELD_LIMIT = 512 };

struct perch_format {
    perch_format_info info;
    VEC(struct field) fields;
    size_t common_count; /* the fields that come first, and are in every tracepoint */
    unsigned long_size;
    bool big_endian;
    const struct program *program;    /* the compiled `print fmt`, or NULL */
    const struct map *kernel_strings; /* by address, or NULL */
    struct arena arena;
};

/* NULL when there is none. */
const struct field *format_find_field(const perch_format *format, struct span name);
