#include "base/gzip.h"

#include <errno.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/file.h"

enum {
    WINDOW_BITS = 15 + 16, /* the largest window, in gzip's wrapper */
    FREE_SIZE = 64 << 20,  /* so much may come of any input */
};

/* The packed bytes: in memory, or in a file that is read through `buffer`. */
struct packed {
    const uint8_t *bytes;
    uint64_t size;
    int fd;
    uint8_t *buffer;
    size_t buffer_size;
    uint64_t used;
};

/* Leaves at hand enough to tell whether another member follows, unless the data ends. */
static void supply(z_stream *gzip, const struct packed *packed) {
    if (!packed->buffer) {
        gzip->next_in = packed->bytes + packed->used;
        gzip->avail_in = (uInt)MIN(packed->size - packed->used, UINT32_MAX);
    } else if (gzip->avail_in < 2) {
        ssize_t size = file_read_at(packed->fd, packed->buffer, packed->buffer_size, packed->used);
        gzip->next_in = packed->buffer;
        gzip->avail_in = (uInt)MAX(size, 0);
    }
}

static int unpack(z_stream *gzip, struct packed packed, uint8_t *piece, size_t piece_size,
                  gzip_consumer *consume, void *context) {
    supply(gzip, &packed);
    uint64_t total = 0;
    int result = Z_OK;
    while (result == Z_OK) {
        const uint8_t *start = gzip->next_in;
        gzip->next_out = piece;
        gzip->avail_out = (uInt)piece_size;
        result = inflate(gzip, Z_NO_FLUSH);
        packed.used += (size_t)(gzip->next_in - start);
        supply(gzip, &packed);
        size_t filled = piece_size - gzip->avail_out;
        total += filled;
        if (result == Z_MEM_ERROR)
            return -ENOMEM;
        if (total > FREE_SIZE + MAX_GZIP_EXPANSION * packed.used)
            return -EFBIG;
        int status = filled ? consume(context, piece, filled) : 0;
        if (status)
            return status;
        if (result == Z_STREAM_END && is_gzip(gzip->next_in, gzip->avail_in))
            result = inflateReset(gzip);
    }
    return result == Z_STREAM_END ? 0 : -EBADMSG;
}

static int unpack_all(struct packed packed, size_t piece_size, gzip_consumer *consume,
                      void *context) {
    AUTO_FREE uint8_t *piece = malloc(piece_size);
    z_stream gzip = {0};
    if (!piece || inflateInit2(&gzip, WINDOW_BITS) != Z_OK)
        return -ENOMEM;
    int status = unpack(&gzip, packed, piece, piece_size, consume, context);
    inflateEnd(&gzip);
    return status;
}

int gzip_unpack(const void *bytes, size_t size, size_t piece_size, gzip_consumer *consume,
                void *context) {
    return unpack_all((struct packed){bytes, size}, piece_size, consume, context);
}

int gzip_unpack_file(int fd, size_t piece_size, gzip_consumer *consume, void *context) {
    AUTO_FREE uint8_t *buffer = malloc(piece_size);
    struct packed packed = {.fd = fd, .buffer = buffer, .buffer_size = piece_size};
    return buffer ? unpack_all(packed, piece_size, consume, context) : -ENOMEM;
}
