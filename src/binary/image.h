/* One ELF file in memory. It does not change once it is open, so any thread may read it. */
#pragma once

#include "base/cursor.h"
#include "binary/binary.h"

struct image {
    const char *path;
    const uint8_t *bytes;
    size_t size;
    bool big_endian, is_64_bit;
    uint16_t machine; /* EM_* */
    uint64_t entry;   /* a vaddr */
};

/* The file that was mapped, and the one with its debug sections, which may be the same. Each is
 * NULL when there is none of the right build, and lasts as long as the set. */
const struct image *binary_image(struct binary *binary);
const struct image *binary_debug_image(struct binary *binary);

/* Both go through the PT_LOAD that holds the address, and return false if none does. */
bool image_offset_to_vaddr(const struct image *image, uint64_t offset, uint64_t *vaddr);
bool image_vaddr_to_offset(const struct image *image, uint64_t vaddr, uint64_t *offset);

/* A section's content, inflated if need be, which lasts as long as the image. The cursor is empty
 * when there is no such section. `vaddr` may be NULL. */
struct cursor image_section(const struct image *image, const char *name, uint64_t *vaddr);

/* The same for the first segment of a type, such as PT_GNU_EH_FRAME. */
struct cursor image_segment(const struct image *image, uint32_t type, uint64_t *vaddr);

/* The loaded bytes from `vaddr` to the end of their segment. */
struct cursor image_at(const struct image *image, uint64_t vaddr);
