/* One ELF file, as it was when it was opened. Its bytes are read on first use, and what could not
 * be read gives a failed cursor. Any thread may read it. */
#pragma once

#include <perch/common.h>

#include "base/cursor.h"
#include "base/vec.h"

struct segment {
    uint32_t type; /* PT_* */
    uint64_t offset, vaddr, file_size, memory_size, alignment;
    uint32_t flags; /* PF_* */
};

struct section {
    const char *name;
    uint32_t type, link; /* SHT_*, and the index of a related section */
    uint64_t flags, vaddr, offset, size, alignment, entry_size;
    struct span inflated; /* guarded by the image's storage */
};

struct image {
    const char *path;
    uid_t owner;
    bool big_endian, is_64_bit;
    uint16_t machine; /* EM_* */
    uint64_t entry;   /* a vaddr */
    perch_build_id build_id;
    VEC(struct segment) segments;
    VEC(struct section) sections;
    bool has_made_up_sections; /* so a symbol's section index means nothing */
    struct image_storage *storage;

    /* An archive has no segments, but members, each of which has its `start` there. */
    VEC(struct image *) members;
    uint64_t start;
};

/* NULL unless the image is an archive with an ELF file that begins at or before `offset`. */
const struct image *image_member_at(const struct image *archive, uint64_t offset);

/* Both go through the PT_LOAD that holds the address, and return false if none does. */
bool image_offset_to_vaddr(const struct image *image, uint64_t offset, uint64_t *vaddr);
bool image_vaddr_to_offset(const struct image *image, uint64_t vaddr, uint64_t *offset);

/* A section's content, inflated if need be, which lasts as long as the image. The cursor is empty
 * when there is no such section. `vaddr` may be NULL. */
struct cursor image_section(const struct image *image, const char *name, uint64_t *vaddr);

/* The same for the first segment of a type, such as PT_GNU_EH_FRAME. */
struct cursor image_segment(const struct image *image, uint32_t type, uint64_t *vaddr);

/* Up to `size` bytes from `vaddr` on, within their segment. The second gives 32 KiB, for code that
 * is followed to an unknown end. */
struct cursor image_range(const struct image *image, uint64_t vaddr, uint64_t size);
struct cursor image_at(const struct image *image, uint64_t vaddr);

/* For a section that may be huge, and of which little is used. Its reader passes each piece to
 * image_load first: the next `size` bytes of a cursor, or as many as it has. */
struct cursor image_unloaded_section(const struct image *image, const char *name);
bool image_load(const struct image *image, const struct cursor *cursor, uint64_t size);

/* Lets the large tables of names and DWARF be read in place, for a program that handles SIGBUS.
 * `fd` is what it was opened by. What is made of them counts only once image_confirm_views agrees.
 */
void image_allow_views(struct image *image, int fd);
bool image_confirm_views(const struct image *image);

/* As image_content, but in place if that is allowed. */
struct cursor image_view(const struct image *image, const struct section *section);

/* The string at a cursor into such a section, or "". */
const char *image_string(const struct image *image, struct cursor cursor);

/* Holds a regular file, which was opened by `way` and is called `path`. Fails with -ENOEXEC if it
 * neither is nor holds an ELF file, -EBADMSG if it is damaged, -ESTALE if it is changing, and
 * -EFBIG if it is too large.
 */
int image_open(int fd, const char *way, const char *path, struct image **image);

/* The same for a copy of some bytes. */
int image_copy(const void *bytes, size_t size, const char *path, struct image **image);
void image_free(struct image *image);

/* For a debug file whose binary is missing: the vaddr of an offset in that binary. */
bool image_original_vaddr(const struct image *debug, uint64_t offset, uint64_t *vaddr);

/* NULL unless the file holds the section's content. */
const struct section *image_find_section(const struct image *image, const char *name);
struct cursor image_content(const struct image *image, const struct section *section);
bool section_is_compressed(const struct section *section);

/* The bytes that have been read or inflated. */
size_t image_footprint(const struct image *image);

/* Closes the descriptor that an image keeps while much of it is read. */
void image_rest(const struct image *image);

/* Whether a section has turned out to be cut short or not to inflate. */
bool image_is_damaged(const struct image *image);

/* Whether a section did not inflate only for lack of memory. */
bool image_lacked_memory(const struct image *image);

/* Why a read of the file has failed, or 0. After -ESTALE, it was cut or overwritten. */
int image_failure(const struct image *image);

/* Has the first such failure put the image into `*lost`, unless another is there. */
void image_report_loss(struct image *image, _Atomic(const struct image *) *lost);

/* Both look at the file: whether it is as it was, and whether it has also kept its name. */
bool image_is_intact(const struct image *image);
bool image_is_in_place(const struct image *image);

bool image_has_checksum(const struct image *image, uint32_t crc);

/* A number as wide as an address of this image. */
static inline uint64_t image_word(const struct image *image, struct cursor *cursor) {
    return image->is_64_bit ? cursor_u64(cursor) : cursor_u32(cursor);
}

/* Searches a run of ELF notes. The size is 0 when none of them is a build id. */
perch_build_id build_id_in_notes(struct cursor notes);
