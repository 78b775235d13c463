/* Names for the stubs through which an image calls the functions of others. */
#pragma once

#include "elf/image.h"
#include "elf/symbols.h"

bool plt_contains(const struct image *image, uint64_t vaddr);

/* Fills `stubs` with a symbol for each stub, under the name of the function that it leads to.
 * `functions` are the image's own. Returns false when memory runs out. */
bool plt_read(const struct image *image, struct symbols *functions, struct symbols *stubs);
