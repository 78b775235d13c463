/* The compression that ELF files use. */
#pragma once

#include "base/cursor.h"
#include "base/out.h"

/* The values of ELF's ch_type. */
enum compression { COMPRESSION_ZLIB = 1, COMPRESSION_ZSTD = 2 };

/* Both return 0, -ENOMEM or -EBADMSG. */

/* Gives exactly `size` bytes for the caller to free. */
int inflate_section(uint32_t compression, struct cursor packed, uint64_t size, void **bytes);

/* Appends the content of an xz stream to `content`, which is in memory. */
int inflate_xz(struct cursor packed, struct out *content);
