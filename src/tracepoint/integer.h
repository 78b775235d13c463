/* C's integer types, as the recorded kernel has them. */
#pragma once

#include "base/text.h"

struct integer_type {
    uint8_t size; /* in bytes; 0 for a type that is not known */
    bool is_signed;
};

#define TYPE_INT ((struct integer_type){4, true})
#define TYPE_INT64 ((struct integer_type){8, true})

static inline bool is_integer_size(uint64_t size) {
    return size == 1 || size == 2 || size == 4 || size == 8;
}

/* Cuts a value down to the type, and extends it to 64 bits again. */
static inline uint64_t integer_convert(uint64_t value, struct integer_type type) {
    unsigned spare_bits = 64 - 8 * type.size;
    value <<= spare_bits;
    return type.is_signed ? (uint64_t)((int64_t)value >> spare_bits) : value >> spare_bits;
}

/* Takes the sign's extension off again. */
static inline uint64_t integer_bits(uint64_t value, size_t size) {
    return size < sizeof value ? value & ((UINT64_C(1) << 8 * size) - 1) : value;
}

/* What the words of a declaration add up to. A zeroed one has seen none. */
struct type_name {
    struct integer_type named; /* by a word such as "short" or "u32" */
    unsigned longs;
    bool is_unsigned, is_signed;
    bool is_char, is_bool, is_float, is_struct;
    bool is_foreign; /* a typedef or tag that says nothing about its size */
};

/* Returns whether the word is one that only a type can have. */
bool type_name_add(struct type_name *name, struct span word);
struct integer_type type_name_resolve(const struct type_name *name, unsigned long_size);
