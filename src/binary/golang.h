/* Go's own table of functions, which stripping leaves alone. It is read as Go 1.18 and later write
 * it. Nothing here keeps state, so any thread may call it. */
#pragma once

#include "binary/image.h"

struct go_frame {
    const char *function;
    uint64_t start; /* a vaddr */
    uint32_t size;  /* of the frame at this address, without the return address */
    bool is_top;    /* it has no caller */
    bool writes_sp; /* it switches stacks, so its size means nothing */
    const char *file;
    uint32_t line;
};

/* Both return false when no Go function holds `vaddr`. */
bool image_go_frame(const struct image *image, uint64_t vaddr, struct go_frame *frame);
bool binary_go_frame(struct binary *binary, uint64_t vaddr, struct go_frame *frame);
