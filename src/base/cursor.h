/* The checked way to read bytes from outside: bounds, alignment and byte order live here.
 *
 * A read past the end gives zero or NULL and sets `failed`, after which every read fails. So a
 * parser reads all that it expects, and tests `failed` once.
 */
#pragma once

#include <stdbool.h>

#include "base/macros.h"
#include "base/text.h"

struct cursor {
    const uint8_t *bytes;
    size_t size, at;
    bool big_endian;
    bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size, bool big_endian) {
    return (struct cursor){bytes ? bytes : (const void *)"", size, 0, big_endian, false};
}

static inline size_t cursor_left(const struct cursor *cursor) {
    return cursor->size - cursor->at;
}

static inline void cursor_fail(struct cursor *cursor) {
    cursor->at = cursor->size;
    cursor->failed = true;
}

/* Steps over `size` bytes and lends them. */
static inline const uint8_t *cursor_bytes(struct cursor *cursor, uint64_t size) {
    if (__builtin_expect(size > cursor_left(cursor), 0)) {
        cursor_fail(cursor);
        return NULL;
    }
    cursor->at += size;
    return cursor->bytes + cursor->at - size;
}

static inline void cursor_skip(struct cursor *cursor, uint64_t size) {
    cursor_bytes(cursor, size);
}

static inline void cursor_seek(struct cursor *cursor, uint64_t offset) {
    if (cursor->failed || offset > cursor->size)
        cursor_fail(cursor);
    else
        cursor->at = offset;
}

/* Fails unless `count` items of at least `item_size` bytes can follow. Call it before allocating
 * for a count that the bytes claim. */
static inline bool cursor_expect(struct cursor *cursor, uint64_t count, uint64_t item_size) {
    uint64_t size;
    if (__builtin_mul_overflow(count, item_size, &size) || size > cursor_left(cursor))
        cursor_fail(cursor);
    return !cursor->failed;
}

/* Fills `destination`, with zeros on failure. */
static inline void cursor_copy(struct cursor *cursor, void *destination, size_t size) {
    const uint8_t *bytes = cursor_bytes(cursor, size);
    if (bytes)
        memcpy(destination, bytes, size);
    else
        memset(destination, 0, size);
}

static inline uint8_t cursor_u8(struct cursor *cursor) {
    uint8_t value;
    cursor_copy(cursor, &value, sizeof value);
    return value;
}

static inline uint16_t cursor_u16(struct cursor *cursor) {
    uint16_t value;
    cursor_copy(cursor, &value, sizeof value);
    return cursor->big_endian == HOST_BIG_ENDIAN ? value : __builtin_bswap16(value);
}

static inline uint32_t cursor_u32(struct cursor *cursor) {
    uint32_t value;
    cursor_copy(cursor, &value, sizeof value);
    return cursor->big_endian == HOST_BIG_ENDIAN ? value : __builtin_bswap32(value);
}

static inline uint64_t cursor_u64(struct cursor *cursor) {
    uint64_t value;
    cursor_copy(cursor, &value, sizeof value);
    return cursor->big_endian == HOST_BIG_ENDIAN ? value : __builtin_bswap64(value);
}

/* A number of 1, 2, 4 or 8 bytes. Any other size fails. */
static inline uint64_t cursor_unsigned(struct cursor *cursor, size_t size) {
    switch (size) {
    case 1:
        return cursor_u8(cursor);
    case 2:
        return cursor_u16(cursor);
    case 4:
        return cursor_u32(cursor);
    case 8:
        return cursor_u64(cursor);
    default:
        cursor_fail(cursor);
        return 0;
    }
}

int64_t cursor_signed(struct cursor *cursor, size_t size);

/* LEB128, which is also protobuf's varint. */
uint64_t cursor_long_uleb(struct cursor *cursor);
int64_t cursor_sleb(struct cursor *cursor);

static inline uint64_t cursor_uleb(struct cursor *cursor) {
    bool is_one_byte = cursor_left(cursor) && cursor->bytes[cursor->at] < 0x80;
    return is_one_byte ? cursor->bytes[cursor->at++] : cursor_long_uleb(cursor);
}

/* Steps over `size` bytes and gives a cursor for them. On failure both cursors fail. */
struct cursor cursor_slice(struct cursor *cursor, uint64_t size);

/* A cursor for a range that is counted from the start. Only the new cursor can fail. */
struct cursor cursor_range(const struct cursor *cursor, uint64_t offset, uint64_t size);

/* Lends a string and steps over its NUL. One without an end fails and gives "". */
const char *cursor_string(struct cursor *cursor);

/* Steps over a field of `size` bytes and gives its text up to the first NUL, if it has one. */
struct span cursor_padded_text(struct cursor *cursor, uint64_t size);

/* Gives the next line of text without its LF or CRLF, or returns false at the end. */
bool cursor_line(struct cursor *cursor, struct span *line);
