#include "base/out.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/digits.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "base/vec.h"

/* Small enough to stay in the second-level cache between writes. */
enum { FD_BUFFER_SIZE = 128 * 1024 };

static void drain(struct out *out) {
    if (!out->to_fd)
        return;
    if (!out->status)
        out->status = file_write_all(out->fd, out->bytes, out->size);
    out->size = 0;
}

int out_flush(struct out *out, perch_error *error) {
    drain(out);
    if (out->status == -ENOMEM)
        return fail_memory(error);
    return out->status ? fail_errno(error, out->status, "cannot write the output") : 0;
}

void out_free(struct out *out) {
    free(out->bytes);
    out->bytes = NULL;
    out->size = out->capacity = 0;
}

bool out_make_room(struct out *out, size_t size) {
    drain(out);
    if (out->status)
        return false;
    size_t wanted = size < SIZE_MAX / 2 ? out->size + size + 1 : SIZE_MAX;
    wanted = MAX(wanted, out->to_fd ? FD_BUFFER_SIZE : 128);
    if (wanted > out->capacity)
        out->bytes = vec_grow(out->bytes, &out->capacity, wanted, 1);
    if (wanted > out->capacity)
        out->status = -ENOMEM;
    return !out->status;
}

void out_repeat(struct out *out, char c, size_t count) {
    char *room = out_room(out, count);
    if (room) {
        memset(room, c, count);
        out->size += count;
    }
}

/* Takes room for a number, fills what it leaves of `width`, and returns where its digits go. */
static char *number_room(struct out *out, size_t digits, size_t width, char fill) {
    char *room = out_room(out, width + DIGITS_ROOM);
    if (!room)
        return NULL;
    for (; width > digits; width--)
        *room++ = fill;
    out->size = (size_t)(room + digits - out->bytes);
    return room;
}

void out_decimal_padded(struct out *out, uint64_t value, size_t width, char fill) {
    size_t digits = decimal_length(value);
    char *room = number_room(out, digits, width, fill);
    if (room)
        spell_decimal(room, value, digits);
}

void out_hex_padded(struct out *out, uint64_t value, size_t width, char fill) {
    size_t digits = hex_length(value);
    char *room = number_room(out, digits, width, fill);
    if (room)
        spell_hex(room, value, digits);
}

static void write_signed(struct out *out, bool negative, uint64_t magnitude, size_t width) {
    if (negative) {
        size_t length = decimal_length(magnitude) + 1;
        out_repeat(out, ' ', width > length ? width - length : 0);
        out_char(out, '-');
    }
    out_decimal_padded(out, magnitude, negative ? 0 : width, ' ');
}

void out_signed_padded(struct out *out, int64_t value, size_t width) {
    write_signed(out, value < 0, value < 0 ? -(uint64_t)value : (uint64_t)value, width);
}

void out_fixed(struct out *out, double value, size_t width, unsigned decimals) {
    double scale = pow(10, decimals), magnitude = fmin(fabs(value), 1.8e19);
    uint64_t whole = (uint64_t)magnitude;
    uint64_t fraction = (uint64_t)llround((magnitude - floor(magnitude)) * scale);
    if (fraction >= (uint64_t)scale) {
        whole++;
        fraction = 0;
    }
    size_t tail = decimals ? decimals + 1 : 0;
    write_signed(out, value < 0 && (whole || fraction), whole, width > tail ? width - tail : 0);
    if (decimals) {
        out_char(out, '.');
        out_decimal_padded(out, fraction, decimals, '0');
    }
}

void out_format(struct out *out, const char *format, ...) {
    size_t wanted = 64;
    for (char *room; (room = out_room(out, wanted));) {
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf(room, out->capacity - out->size, format, arguments);
        va_end(arguments);
        wanted = (size_t)MAX(length, 0);
        if (wanted < out->capacity - out->size) {
            out->size += wanted;
            return;
        }
    }
}

void out_u16(struct out *out, uint16_t value) {
    value = out->big_endian == HOST_BIG_ENDIAN ? value : __builtin_bswap16(value);
    out_bytes(out, &value, sizeof value);
}

void out_u32(struct out *out, uint32_t value) {
    value = out->big_endian == HOST_BIG_ENDIAN ? value : __builtin_bswap32(value);
    out_bytes(out, &value, sizeof value);
}

void out_u64(struct out *out, uint64_t value) {
    value = out->big_endian == HOST_BIG_ENDIAN ? value : __builtin_bswap64(value);
    out_bytes(out, &value, sizeof value);
}

void out_uleb(struct out *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        out_char(out, (char)(value | 0x80));
    out_char(out, (char)value);
}

const char *out_string(struct out *out) {
    char *end = out_room(out, 1);
    if (!end || out->status)
        return NULL;
    *end = '\0';
    return out->bytes;
}
