#include "binary/inflate.h"

#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

/* Debug sections shrink some five to fifty times. Anything near this is a bomb. */
enum { MAX_RATIO = 1000 };

enum { XZ_STEP = 64 * 1024, XZ_MEMORY_LIMIT = 256 << 20 };

static bool inflate_zlib(const void *packed, size_t packed_size, void *bytes, size_t size) {
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    bool ok = decompressor && libdeflate_zlib_decompress(decompressor, packed, packed_size, bytes,
                                                         size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(decompressor);
    return ok;
}

void *inflate_section(uint32_t compression, struct cursor packed, uint64_t size) {
    size_t packed_size = cursor_left(&packed);
    if (!size || size / MAX_RATIO > packed_size || size != (size_t)size)
        return NULL;
    void *bytes = malloc(size);
    if (!bytes)
        return NULL;
    const uint8_t *source = cursor_bytes(&packed, packed_size);
    if (compression == COMPRESSION_ZLIB && inflate_zlib(source, packed_size, bytes, size))
        return bytes;
    if (compression == COMPRESSION_ZSTD &&
        ZSTD_decompress(bytes, size, source, packed_size) == size)
        return bytes;
    free(bytes);
    return NULL;
}

bool inflate_xz(struct cursor packed, struct out *content) {
    CLEANUP(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret status = lzma_stream_decoder(&stream, XZ_MEMORY_LIMIT, 0);
    stream.avail_in = cursor_left(&packed);
    stream.next_in = cursor_bytes(&packed, stream.avail_in);
    while (status == LZMA_OK && stream.total_out / MAX_RATIO <= packed.size) {
        stream.next_out = (uint8_t *)out_room(content, XZ_STEP);
        stream.avail_out = XZ_STEP;
        if (!stream.next_out)
            return false;
        status = lzma_code(&stream, LZMA_FINISH);
        content->size += XZ_STEP - stream.avail_out;
    }
    return status == LZMA_STREAM_END;
}
