/* The files of a binary, and their unwind tables. Each is found on first use, on any thread, and
 * lasts as long as the set. */
#pragma once

#include "binary/binary.h"
#include "dwarf/cfi.h"
#include "dwarf/dwarf.h"
#include "elf/golang.h"

/* The file that was mapped, and the one with its debug sections, which may be the same. Each is
 * NULL when there is none of the right build. */
const struct image *binary_image(struct binary *binary);
const struct image *binary_debug_image(struct binary *binary);

/* Whether one of its files was cut or overwritten before all that is needed had been read. From
 * then on it has no files, and one warning says so. */
bool binary_has_lost_file(struct binary *binary);

/* Where a live binary is known only by its inode, new code may run under the old key. So its
 * `image` is lost as soon as it is overwritten, even if all of it has been read. */
void binary_check_file(struct binary *binary, const struct image *image);

/* Both return false when no function holds `vaddr`. The first looks in .eh_frame, and only then
 * opens .debug_frame. */
bool binary_find_cfi(struct binary *binary, uint64_t vaddr, struct cfi_function *function);
bool binary_go_frame(struct binary *binary, uint64_t vaddr, struct go_frame *frame);

/* The symbols that Fedora and Android pack into a stripped file, or NULL. */
const struct image *binary_mini_debug_image(struct binary *binary, const struct image *image);

/* Finds the files that the DWARF of a binary refers to. */
struct dwarf_finder binary_dwarf_finder(struct binary *binary);
