/* Go's own table of functions, which stripping leaves alone, as Go 1.18 and later write it. */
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

/* Returns false when no Go function holds `vaddr`. It works on any thread. */
bool binary_go_frame(struct binary *binary, uint64_t vaddr, struct go_frame *frame);
