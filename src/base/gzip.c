#include "base/gzip.h"

#include <errno.h>
#define ZLIB_CONST
#include <zlib.h>

enum {
    WINDOW_BITS = 15 + 16, /* the largest window, in gzip's wrapper */
    FREE_SIZE = 64 << 20,  /* so much may come of any input */
};

static int unpack(z_stream *gzip, size_t size, uint8_t *piece, size_t piece_size,
                  gzip_consumer *consume, void *context) {
    const uint8_t *start = gzip->next_in, *end = start + size;
    uint64_t total = 0;
    int result = Z_OK;
    while (result == Z_OK) {
        gzip->avail_in = (uInt)MIN((size_t)(end - gzip->next_in), UINT32_MAX);
        gzip->next_out = piece;
        gzip->avail_out = (uInt)piece_size;
        result = inflate(gzip, Z_NO_FLUSH);
        size_t filled = piece_size - gzip->avail_out;
        total += filled;
        if (result == Z_MEM_ERROR)
            return -ENOMEM;
        if (total > FREE_SIZE + MAX_GZIP_EXPANSION * (uint64_t)(gzip->next_in - start))
            return -EFBIG;
        int status = filled ? consume(context, piece, filled) : 0;
        if (status)
            return status;
        if (result == Z_STREAM_END && is_gzip(gzip->next_in, (size_t)(end - gzip->next_in)))
            result = inflateReset(gzip);
    }
    return result == Z_STREAM_END ? 0 : -EBADMSG;
}

int gzip_unpack(const void *bytes, size_t size, size_t piece_size, gzip_consumer *consume,
                void *context) {
    AUTO_FREE uint8_t *piece = malloc(piece_size);
    z_stream gzip = {.next_in = bytes};
    if (!piece || inflateInit2(&gzip, WINDOW_BITS) != Z_OK)
        return -ENOMEM;
    int status = unpack(&gzip, size, piece, piece_size, consume, context);
    inflateEnd(&gzip);
    return status;
}
