#include "base/cursor.h"

static int64_t extend_sign(uint64_t value, unsigned bits) {
    if (bits == 0 || bits >= 64)
        return (int64_t)value;
    uint64_t sign = UINT64_C(1) << (bits - 1);
    return (int64_t)((value ^ sign) - sign);
}

int64_t cursor_signed(struct cursor *cursor, size_t size) {
    return extend_sign(cursor_unsigned(cursor, size), (unsigned)size * 8);
}

static uint64_t read_leb(struct cursor *cursor, unsigned *bits) {
    uint64_t value = 0;
    for (*bits = 7; *bits <= 70; *bits += 7) {
        uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << (*bits - 7);
        if (byte < 0x80)
            return cursor->failed ? 0 : value;
    }
    cursor_fail(cursor);
    return 0;
}

uint64_t cursor_long_uleb(struct cursor *cursor) {
    unsigned bits;
    return read_leb(cursor, &bits);
}

int64_t cursor_sleb(struct cursor *cursor) {
    unsigned bits;
    uint64_t value = read_leb(cursor, &bits);
    return extend_sign(value, bits);
}

struct cursor cursor_slice(struct cursor *cursor, uint64_t size) {
    const uint8_t *bytes = cursor_bytes(cursor, size);
    struct cursor slice = cursor_over(bytes, bytes ? size : 0, cursor->big_endian);
    slice.failed = cursor->failed;
    return slice;
}

struct cursor cursor_range(const struct cursor *cursor, uint64_t offset, uint64_t size) {
    struct cursor whole = *cursor;
    cursor_seek(&whole, offset);
    return cursor_slice(&whole, size);
}

const char *cursor_string(struct cursor *cursor) {
    size_t length = strnlen((const char *)cursor->bytes + cursor->at, cursor_left(cursor));
    const uint8_t *text = cursor_bytes(cursor, (uint64_t)length + 1);
    return text ? (const char *)text : "";
}

struct span cursor_padded_text(struct cursor *cursor, uint64_t size) {
    const char *text = (const char *)cursor_bytes(cursor, size);
    return text ? (struct span){text, strnlen(text, size)} : (struct span){"", 0};
}

bool cursor_line(struct cursor *cursor, struct span *line) {
    size_t left = cursor_left(cursor);
    const char *start = (const char *)cursor->bytes + cursor->at, *end = memchr(start, '\n', left);
    *line = (struct span){start, end ? (size_t)(end - start) : left};
    cursor->at += line->length + (end != NULL);
    if (line->length && start[line->length - 1] == '\r')
        line->length--;
    return left > 0;
}
