/* Writes CFI for functions that do not exist. */
#pragma once

#include <dwarf.h>

#include "base/out.h"
#include "dwarf/cfi.h"

struct bytes {
    const uint8_t *start;
    size_t size;
};

#define BYTES(...)                                                                                 \
    ((struct bytes){(const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})})

/* A number from -64 to 63 as a signed LEB128. */
#define SLEB(number) ((number)&0x7f)

struct made_function {
    uint64_t start, size;
    struct bytes common_program, program;
    uint8_t return_column;
    bool is_signal_frame;
};

/* Appends a CIE and an FDE to a section, of which `out` holds the start. Code is counted in bytes
 * and data in words down the stack. Returns the FDE's offset. */
size_t write_cfi(struct out *out, const struct cfi_section *section,
                 const struct made_function *function);

void write_word(struct out *out, uint64_t value, size_t word_size);
