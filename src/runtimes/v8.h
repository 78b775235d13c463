/* V8: where its objects keep what is needed, and what is remembered of one process.
 *
 * A pointer to an object has its lowest bit set, and a small integer is in the upper half of a
 * word. The collector moves objects, so a pointer from a sample may lead to anything by now. */
#pragma once

#include "base/table.h"
#include "runtimes/visit.h"

/* Offsets in bytes, unless they say otherwise. */
struct v8_layout {
    /* From our table. */
    uint32_t major, minor;
    uint32_t header_size; /* of the object that holds instructions */
    uint32_t code_data, code_positions, code_flags, code_size;
    uint32_t literals_index, inlining_index; /* in the deoptimisation data */
    uint32_t bytecode_positions;

    /* From V8's own symbols. */
    uint32_t function_shared, shared_name, shared_script, bytecode_data;
    uint32_t scope_locals_index, scope_first_index;
    uint32_t baseline_kind;
    uint32_t code_type, stream_type, bytecode_type, shared_type, scope_type, script_type;

    uint8_t bytecode_sizes[3][256]; /* by width of operands; all 0 if the library hides them */
};

struct v8_script {
    const char *name;
    uint32_t first_line;
    VEC(uint32_t) line_ends;
    bool has_source;
};

struct v8_function {
    uint64_t key; /* its SharedFunctionInfo */
    uint64_t stamp;
    const char *name;
    const struct v8_script *script; /* or NULL */
};

/* What is known of an address in generated code, or of an offset in bytecode. */
struct v8_site {
    struct v8_site_key {
        uint64_t address, offset; /* the second is 0 for generated code */
    } key;
    uint64_t object, stamp; /* what holds the instructions, or the function of the bytecode */
    uint64_t checked_age;
    uint64_t ip; /* its managed frames, or 0 */
};

struct v8 {
    struct v8_layout layout;
    uint64_t interpreter_return; /* where calls from bytecode were last seen to return */

    TABLE(struct v8_site) sites;
    struct map owners; /* the function that was last seen to have a bytecode array */
    TABLE(struct v8_function) functions;
    struct map scripts;
    size_t line_count;
    struct pool strings;
};

enum { V8_ARRAY_DATA = 16, V8_SHARED_DATA = 8, V8_STREAM_CODE = 8 };

static inline uint64_t v8_field(struct memory *memory, uint64_t object, uint64_t offset) {
    return object & 1 ? memory_word(memory, object - 1 + offset) : 0;
}

/* UINT32_MAX for what is no object. */
uint32_t v8_type(struct memory *memory, uint64_t object);

/* v8_layout.c. It returns false for a version that is not known. */
bool v8_read_layout(const struct library *library, struct v8_layout *layout);

/* v8_names.c */

/* The managed frame for an offset in the text of a function's script. */
uint64_t v8_function_ip(struct v8 *v8, struct visit *visit, uint64_t shared, int64_t position,
                        uint64_t outer);
void v8_forget_functions(struct v8 *v8);

/* v8_code.c */

/* A function's bytecode array, or 0. */
uint64_t v8_bytecode_of(const struct v8 *v8, struct memory *memory, uint64_t shared);

/* Those for an offset in its bytecode, and for one in the instructions of a Code object. */
uint64_t v8_bytecode_ip(struct v8 *v8, struct visit *visit, uint64_t shared, int64_t offset);
uint64_t v8_optimised_ip(struct v8 *v8, struct visit *visit, uint64_t code, uint64_t offset);
uint64_t v8_baseline_ip(struct v8 *v8, struct visit *visit, uint64_t code, uint64_t shared,
                        uint64_t offset);
