/* One piece of machine code, taken apart. A function may have several: overloads, a cold part, what
 * a JIT compiled anew, or the functions that it was inlined into. */
#pragma once

#include "binary/machine_code.h"
#include "profile/code/decoder.h"

enum { MAX_BODY_INSTRUCTIONS = 1 << 20 };

struct body_instruction {
    uint64_t vaddr;
    uint32_t size;
    enum instruction_kind kind;
    const char *mnemonic, *operands; /* without a direct target */

    bool is_direct; /* it jumps to or calls `target_vaddr` */
    uint64_t target_vaddr;
    uint32_t target;           /* the instruction of this body that it jumps to, or NO_ID */
    struct code_target callee; /* where it goes otherwise, as far as the code tells */

    /* What the stacks show it to call most, or NULL. */
    const char *sampled_callee;
    bool has_other_callees;

    struct name_frame line;    /* in the body's own function */
    struct name_frame inlined; /* the innermost function, or zeros if nothing is inlined here */
    uint64_t self, total;
};

struct body {
    const struct code_origin *origin;
    const char *label, *binary_name;
    uint64_t last_offset; /* the highest that has a cost */
    uint64_t self, total;
    uint64_t wanted; /* the total of the annotated function in here */

    /* What body_read fills in. */
    VEC(struct body_instruction) instructions; /* without gaps, from the function's start */
    const char *problem;                       /* why there are none, or NULL */
    uint64_t misplaced;                        /* self cost that is at no instruction's start */
};

/* `recorded_by` is as in a machine_code. Strings last as long as the arena and the set. */
int body_read(struct body *body, struct binary_set *binaries, uint64_t recorded_by,
              struct arena *arena, perch_error *error);

/* The instruction that holds the byte at this distance from the body's start, or NULL. */
struct body_instruction *body_at(const struct body *body, uint64_t distance);

/* Writes what follows the operands: where it jumps, or what it calls. */
void body_write_target(const struct body_instruction *instruction, struct out *out);
