/* Buffered output of text or bytes, to a descriptor or to memory.
 *
 * The first failure sticks and later writes do nothing, so a writer checks once, at the end.
 */
#pragma once

#include <perch/common.h>

#include "base/macros.h"

struct out {
    char *bytes;
    size_t size, capacity; /* in memory, `size` may be lowered to take output back */
    bool to_fd;
    int fd;
    bool big_endian; /* for out_u16, out_u32 and out_u64 */
    int status;      /* 0 or a negative errno */
};

static inline struct out out_to_memory(void) {
    return (struct out){.big_endian = HOST_BIG_ENDIAN};
}

static inline struct out out_to_fd(int fd) {
    return (struct out){.to_fd = true, .fd = fd, .big_endian = HOST_BIG_ENDIAN};
}

/* Writes what is waiting, if there is a descriptor, and reports the first failure. */
int out_flush(struct out *out, perch_error *error);

/* Does not flush or close. */
void out_free(struct out *out);
#define AUTO_OUT CLEANUP(out_free)

bool out_make_room(struct out *out, size_t size);

/* Room for `size` bytes, or NULL. The caller adds what it used to out->size. */
static inline char *out_room(struct out *out, size_t size) {
    return size < out->capacity - out->size || out_make_room(out, size) ? out->bytes + out->size
                                                                        : NULL;
}

static inline void out_bytes(struct out *out, const void *bytes, size_t size) {
    char *room = out_room(out, size);
    if (room && size) {
        memcpy(room, bytes, size);
        out->size += size;
    }
}

static inline void out_char(struct out *out, char c) {
    out_bytes(out, &c, 1);
}

/* For our own words. Text from outside goes through base/escape.h. */
static inline void out_text(struct out *out, const char *text) {
    out_bytes(out, text, strlen(text));
}

void out_repeat(struct out *out, char c, size_t count);

/* Numbers as text, right-aligned to `width` with `fill`. Much faster than out_format. */
void out_decimal_padded(struct out *out, uint64_t value, size_t width, char fill);
void out_hex_padded(struct out *out, uint64_t value, size_t width, char fill);
void out_signed_padded(struct out *out, int64_t value, size_t width);

static inline void out_decimal(struct out *out, uint64_t value) {
    out_decimal_padded(out, value, 0, ' ');
}

static inline void out_signed(struct out *out, int64_t value) {
    out_signed_padded(out, value, 0);
}

static inline void out_hex(struct out *out, uint64_t value) {
    out_hex_padded(out, value, 0, ' ');
}

/* As "%*.*f", but with a point in every locale, and halves round up. `decimals` is at most 9. */
void out_fixed(struct out *out, double value, size_t width, unsigned decimals);

/* Not for floating point, which printf spells by the locale. */
void out_format(struct out *out, const char *format, ...) PRINTF_LIKE(2);

/* Numbers as bytes. */
void out_u16(struct out *out, uint16_t value);
void out_u32(struct out *out, uint32_t value);
void out_u64(struct out *out, uint64_t value);
void out_uleb(struct out *out, uint64_t value);

/* What was written to memory, as a string that lasts until the next write. NULL after a failure. */
const char *out_string(struct out *out);
