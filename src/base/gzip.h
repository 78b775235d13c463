/* Unpacking gzip data of unknown size, a piece at a time. */
#pragma once

#include <stdbool.h>

#include "base/macros.h"

enum { MAX_GZIP_EXPANSION = 500 };

static inline bool is_gzip(const uint8_t *bytes, size_t size) {
    return size >= 2 && bytes[0] == 0x1f && bytes[1] == 0x8b;
}

/* Takes a piece, which is not empty. Anything but 0 ends the unpacking, and is its result. */
typedef int gzip_consumer(void *context, const uint8_t *piece, size_t size);

/* Unpacks every member. Fails with -EBADMSG where the data is cut or damaged, after passing on what
 * came before; with -EFBIG if it is a bomb; and with -ENOMEM. */
int gzip_unpack(const void *bytes, size_t size, size_t piece_size, gzip_consumer *consume,
                void *context);

/* The same for a regular file, from its start. */
int gzip_unpack_file(int fd, size_t piece_size, gzip_consumer *consume, void *context);
