/* The compression that ELF files use. */
#pragma once

#include "base/cursor.h"
#include "base/out.h"

/* The values of ELF's ch_type. */
enum compression { COMPRESSION_ZLIB = 1, COMPRESSION_ZSTD = 2 };

/* Gives exactly `size` bytes for the caller to free, or NULL. */
void *inflate_section(uint32_t compression, struct cursor packed, uint64_t size);

/* Appends the content of an xz stream to `content`, which is in memory. */
bool inflate_xz(struct cursor packed, struct out *content);
