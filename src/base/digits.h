/* Numbers as digits, for the loops in which a call to out_decimal or out_hex would show. */
#pragma once

#include "base/macros.h"

/* The room that spell_decimal and spell_hex need. They may write past the digits, within it. */
enum { DIGITS_ROOM = 20 };

static inline size_t decimal_length(uint64_t value) {
    size_t length = 1;
    for (; value >= 10000; value /= 10000)
        length += 4;
    return length + (value >= 10) + (value >= 100) + (value >= 1000);
}

static inline size_t hex_length(uint64_t value) {
    return (size_t)(67 - __builtin_clzll(value | 1)) / 4;
}

/* These write the last `length` digits, which is at least one, and return their end. */

static inline char *spell_decimal(char *text, uint64_t value, size_t length) {
    size_t left = length;
    for (; left >= 2; value /= 100) {
        unsigned pair = (unsigned)(value % 100);
        text[--left] = (char)('0' + pair % 10);
        text[--left] = (char)('0' + pair / 10);
    }
    if (left)
        text[0] = (char)('0' + value % 10);
    return text + length;
}

/* Spreads eight nibbles over the bytes of a word, and turns them all into digits at once. */
static inline void spell_eight_hex_digits(char *text, uint32_t value) {
    const uint64_t each_byte = UINT64_C(0x0101010101010101);
    uint64_t word = value;
    word = (word | word << 16) & UINT64_C(0x0000ffff0000ffff);
    word = (word | word << 8) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word | word << 4) & each_byte * 0x0f;
    uint64_t is_letter = (word + each_byte * 6) >> 4 & each_byte;
    word += each_byte * '0' + is_letter * ('a' - '0' - 10);
    word = HOST_BIG_ENDIAN ? word : __builtin_bswap64(word);
    memcpy(text, &word, sizeof word);
}

/* `length` is at most 16. */
static inline char *spell_hex(char *text, uint64_t value, size_t length) {
    value <<= 64 - 4 * length;
    spell_eight_hex_digits(text, (uint32_t)(value >> 32));
    if (length > 8)
        spell_eight_hex_digits(text + 8, (uint32_t)value);
    return text + length;
}
