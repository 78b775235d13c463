/* What the unwinder asks about one process's generated code. */
#pragma once

#include "base/out.h"
#include "binary/binary.h"

/* A zeroed one is empty. */
struct generated_code {
    uint64_t start;   /* the ip of the first of `bytes` */
    struct out bytes; /* a function, or just the memory around an address */
    /* A jitdump may have the function's .eh_frame, from when it lay at `ip`. */
    struct out cfi;
    uint64_t ip, size;
    bool big_endian;
};

/* Reads this `version` of the code at `ip` from the jitdump, or while recording from the process,
 * which has mapped it from `start` up to `end`. What cannot be had stays empty. */
void binary_read_generated(struct binary *binary, uint64_t ip, uint32_t version, uint64_t start,
                           uint64_t end, struct generated_code *code);

static inline void generated_code_free(struct generated_code *code) {
    out_free(&code->bytes);
    out_free(&code->cfi);
}

/* False if the runtime lists its code, and `ip` is not within a function, past its start. */
bool binary_may_return_to(struct binary *binary, uint64_t ip, uint64_t time);
