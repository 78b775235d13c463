/* Go's own table of functions, which stripping leaves alone, as Go 1.18 and later write it. */
#pragma once

#include "elf/image.h"

struct go_frame {
    const char *function;
    uint64_t start; /* a vaddr */
    uint32_t size;  /* of the frame at this address, without the return address */
    bool is_top;    /* it has no caller */
    bool writes_sp; /* it switches stacks, so its size means nothing */
    const char *file;
    uint32_t line;
};

struct go_table;

/* NULL for an image without one. It points into the image, and is released with free. */
struct go_table *go_table_new(const struct image *image);

/* Returns false when no Go function holds `vaddr`. `table` may be NULL. */
bool go_table_find(const struct go_table *table, uint64_t vaddr, struct go_frame *frame);
