/* The global offset table, through which code calls without a PLT stub. */
#pragma once

#include "elf/image.h"

/* What the loader puts in a slot. */
struct got_entry {
    const char *import; /* a mangled name, or "" for the image's own code at... */
    uint64_t vaddr;
};

/* Returns false when no relocation fills the slot at this vaddr. */
bool got_find(const struct image *image, uint64_t slot, struct got_entry *entry);
