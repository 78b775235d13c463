/* Numbers as digits, for the loops in which a call to out_decimal or out_hex would show. */
#pragma once

#include "base/macros.h"

/* The room that spell_decimal and spell_hex need. They may write past the digits, within it. */
enum { DIGITS_ROOM = 20 };

#define EACH_BYTE UINT64_C(0x0101010101010101)

static inline size_t decimal_length(uint64_t value) {
    size_t length = 1;
    for (; value >= 10000; value /= 10000)
        length += 4;
    return length + (value >= 10) + (value >= 100) + (value >= 1000);
}

static inline size_t hex_length(uint64_t value) {
    return (size_t)(67 - __builtin_clzll(value | 1)) / 4;
}

/* These write `length` digits, which is at least one and enough for the value, and return their
 * end. */

/* Splits a number into halves, those into pairs and those into digits, side by side in a word. */
static inline char *spell_short_decimal(char *text, uint32_t value, size_t length) {
    uint64_t halves = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = halves * 10486 >> 20 & UINT64_C(0x0000007f0000007f);
    uint64_t pairs = hundreds | (halves - 100 * hundreds) << 16;
    uint64_t tens = pairs * 103 >> 10 & UINT64_C(0x000f000f000f000f);
    uint64_t word = (tens | (pairs - 10 * tens) << 8) + EACH_BYTE * '0';
    word >>= 64 - 8 * length;
    word = HOST_BIG_ENDIAN ? __builtin_bswap64(word) : word;
    memcpy(text, &word, sizeof word);
    return text + length;
}

static inline char *spell_decimal(char *text, uint64_t value, size_t length) {
    const uint64_t eight_digits = 100000000;
    if (length > 16)
        text =
            spell_short_decimal(text, (uint32_t)(value / eight_digits / eight_digits), length - 16);
    if (length > 8)
        text = spell_short_decimal(text, (uint32_t)(value / eight_digits % eight_digits),
                                   MIN(length - 8, 8));
    return spell_short_decimal(text, (uint32_t)(value % eight_digits), MIN(length, 8));
}

/* Spreads eight nibbles over the bytes of a word, and turns them all into digits at once. */
static inline void spell_eight_hex_digits(char *text, uint32_t value) {
    uint64_t word = value;
    word = (word | word << 16) & UINT64_C(0x0000ffff0000ffff);
    word = (word | word << 8) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word | word << 4) & EACH_BYTE * 0x0f;
    uint64_t is_letter = (word + EACH_BYTE * 6) >> 4 & EACH_BYTE;
    word += EACH_BYTE * '0' + is_letter * ('a' - '0' - 10);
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
