/* A `print fmt`, compiled: a list of steps that each write some text and then one argument. */
#pragma once

#include "tracepoint/expression.h"
#include "tracepoint/print.h"

enum conversion {
    CONVERT_NOTHING, /* the last step */
    /* The commonest two, with no flag or precision, and a width only where it is filled by zeros */
    CONVERT_PLAIN_DECIMAL,
    CONVERT_PLAIN_HEX,
    CONVERT_INTEGER,
    CONVERT_CHARACTER,
    CONVERT_TEXT,
    CONVERT_POINTER,
    CONVERT_SYMBOL,
    CONVERT_POINTEE, /* %pI4 and the like, which show what the pointer points at */
};

enum { NO_PRECISION = -1, WIDTH_LIMIT = 4096, TEXT_BLOCK_SIZE = 16 };

struct step {
    struct span text; /* no control code but the tab; it can be read in whole blocks */
    enum conversion conversion;
    const struct node *argument;
    struct integer_type type; /* what the conversion takes the argument for */
    char letter;              /* the 'x' of "%08lx" */
    char extension[8];        /* the "I6c" of "%pI6c" */
    bool left, zeros, alternate, plus, space;
    int width, precision;
    const struct node *width_argument, *precision_argument; /* for a '*', or NULL */
};

struct program {
    const struct step *steps;
    size_t plain_size; /* room enough for all their texts, and a plain number after each */
    bool needs_symbols;
};

/* Fails with PERCH_SYNTAX, and the cause, for a `print fmt` that only the kernel can evaluate. */
int program_compile(const perch_format *format, struct arena *arena, const struct program **program,
                    perch_error *error);

/* helpers.c: writes a node that is one of the kernel's helpers, such as __print_flags. */
void print_helper(const struct node *node, struct evaluation *sample, struct out *out);

/* Writes the first `bit_count` bits of an array of longs. */
void print_bitmask(struct cursor bytes, size_t bit_count, unsigned long_size, struct out *out);
void print_bit_ranges(struct cursor bytes, size_t bit_count, unsigned long_size, struct out *out);

/* pointee.c */
bool is_pointee_extension(const char *extension);

/* Some extensions take the width for a count. Returns false if there are too few bytes. */
bool print_pointee(const char *extension, int width, struct cursor bytes, unsigned long_size,
                   struct out *out);
