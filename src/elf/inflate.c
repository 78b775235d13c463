#include "elf/inflate.h"

#include <errno.h>
#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/pages.h"

/* Debug sections shrink some five to fifty times. Anything near this is a bomb. */
enum { MAX_RATIO = 1000 };

enum { XZ_STEP = 64 * 1024, XZ_MEMORY_LIMIT = 256 << 20 };

static int inflate_zlib(struct cursor packed, void *bytes, size_t size) {
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    if (!decompressor)
        return -ENOMEM;
    enum libdeflate_result result =
        libdeflate_zlib_decompress(decompressor, packed.bytes, packed.size, bytes, size, NULL);
    libdeflate_free_decompressor(decompressor);
    return result == LIBDEFLATE_SUCCESS ? 0 : -EBADMSG;
}

static int inflate_zstd(struct cursor packed, void *bytes, size_t size) {
    size_t result = ZSTD_decompress(bytes, size, packed.bytes, packed.size);
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        return -ENOMEM;
    return result == size ? 0 : -EBADMSG;
}

int inflate_section(uint32_t compression, struct cursor packed, uint64_t size, void **bytes) {
    packed = cursor_slice(&packed, cursor_left(&packed));
    if (!size || size / MAX_RATIO > packed.size || size != (size_t)size)
        return -EBADMSG;
    void *room = malloc(size);
    if (!room)
        return -ENOMEM;
    pages_prepare(room, size);
    int status = compression == COMPRESSION_ZLIB   ? inflate_zlib(packed, room, size)
                 : compression == COMPRESSION_ZSTD ? inflate_zstd(packed, room, size)
                                                   : -EBADMSG;
    if (status < 0)
        free(room);
    else
        *bytes = room;
    return status;
}

int inflate_xz(struct cursor packed, struct out *content) {
    CLEANUP(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret status = lzma_stream_decoder(&stream, XZ_MEMORY_LIMIT, 0);
    stream.avail_in = cursor_left(&packed);
    stream.next_in = cursor_bytes(&packed, stream.avail_in);
    while (status == LZMA_OK && stream.total_out / MAX_RATIO <= packed.size) {
        stream.next_out = (uint8_t *)out_room(content, XZ_STEP);
        stream.avail_out = XZ_STEP;
        if (!stream.next_out)
            return -ENOMEM;
        status = lzma_code(&stream, LZMA_FINISH);
        content->size += XZ_STEP - stream.avail_out;
    }
    if (status == LZMA_MEM_ERROR)
        return -ENOMEM;
    return status == LZMA_STREAM_END ? 0 : -EBADMSG;
}
