/* One ELF file in memory. It does not change once it is open, so any thread may read it. */
#pragma once

#include <perch/common.h>

#include "base/cursor.h"
#include "base/vec.h"

struct segment {
    uint32_t type; /* PT_* */
    uint64_t offset, vaddr, file_size, memory_size, alignment;
};

struct section {
    const char *name;
    uint32_t type, link; /* SHT_*, and the index of a related section */
    uint64_t flags, vaddr, offset, size, alignment, entry_size;
    struct span inflated; /* guarded by the image's storage */
};

struct image {
    const char *path;
    const uint8_t *bytes;
    size_t size;
    bool big_endian, is_64_bit;
    uint16_t machine; /* EM_* */
    uint64_t entry;   /* a vaddr */
    perch_build_id build_id;
    VEC(struct segment) segments;
    VEC(struct section) sections;
    struct image_storage *storage;
};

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

/* Maps a regular file. Fails with -ENOEXEC if it is not ELF, and -EBADMSG if it is damaged. */
int image_open(int fd, const char *path, struct image **image);

/* The same for a copy of some bytes. */
int image_copy(const void *bytes, size_t size, const char *path, struct image **image);
void image_free(struct image *image);

/* For a debug file whose binary is missing: the vaddr of an offset in that binary. */
bool image_original_vaddr(const struct image *debug, uint64_t offset, uint64_t *vaddr);

/* NULL unless the file holds the section's content. */
const struct section *image_find_section(const struct image *image, const char *name);
struct cursor image_content(const struct image *image, const struct section *section);

/* The bytes of the file and of the sections that were inflated. */
size_t image_footprint(const struct image *image);

/* Whether a section has turned out to be cut short or not to inflate. */
bool image_is_damaged(const struct image *image);

/* Whether a section did not inflate only for lack of memory. */
bool image_lacked_memory(const struct image *image);

/* False once the file has been cut or overwritten in place, after which it must not be read. */
bool image_is_intact(const struct image *image);

/* A number as wide as an address of this image. */
static inline uint64_t image_word(const struct image *image, struct cursor *cursor) {
    return image->is_64_bit ? cursor_u64(cursor) : cursor_u32(cursor);
}

/* Searches a run of ELF notes. The size is 0 when none of them is a build id. */
perch_build_id build_id_in_notes(struct cursor notes);
