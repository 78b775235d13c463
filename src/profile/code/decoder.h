/* One instruction at a time, as text, from Capstone. */
#pragma once

#include <perch/common.h>

#include "base/cursor.h"

enum instruction_kind { INSTRUCTION_PLAIN, INSTRUCTION_JUMP, INSTRUCTION_CALL, INSTRUCTION_RETURN };

struct decoded {
    uint32_t size;
    enum instruction_kind kind;
    char mnemonic[32];
    char operands[160]; /* without a direct target */
    /* A jump or call goes to `address`, or to the pointer that is stored there. */
    enum { TARGET_UNKNOWN, TARGET_DIRECT, TARGET_IN_SLOT } target;
    uint64_t address;
};

struct decoder;

/* `machine` is an EM_*. Fails with PERCH_UNSUPPORTED for an unknown one, and without Capstone. */
int decoder_open(uint16_t machine, struct decoder **result, perch_error *error);
void decoder_close(struct decoder *decoder);

/* Steps over one byte or more of `code`, which is not empty. What is not understood comes as
 * ".byte" or ".inst". */
void decoder_next(struct decoder *decoder, struct cursor *code, uint64_t vaddr,
                  struct decoded *decoded);
