/* CPython: where its structures keep what is needed, and what is remembered of one process. */
#pragma once

#include "base/table.h"
#include "runtimes/runtime.h"

/* Offsets in bytes. */
struct python_layout {
    unsigned minor;
    struct {
        uint16_t interpreters;
    } runtime;
    struct {
        uint16_t next, threads;
    } interpreter;
    struct {
        uint16_t next, id; /* a pthread_t before 3.11, and from there on the kernel's id */
        uint16_t frame;    /* in 3.11 and 3.12, it leads to the record of an evaluator's call */
    } thread;
    struct {
        uint16_t frame, previous;
    } call;
    struct {
        uint16_t previous, code, instruction;
        uint16_t entry;      /* tells the first frame of an evaluator's call */
        uint16_t copy_index; /* which of the copies, with free threading; else 0 */
    } frame;
    struct {
        uint16_t name, file, first_line, line_table;
        uint16_t bytecode; /* before 3.11, it leads to a bytes object */
        uint16_t copies;   /* of the bytecode, for each thread */
    } code;
    struct {
        uint16_t length, state, ascii, compact;
        uint16_t kind_shift; /* in bits */
    } text;
    struct {
        uint16_t size, data;
    } bytes;
};

struct python {
    struct python_layout layout;
    uint64_t runtime, evaluator, evaluator_size; /* _PyRuntime and _PyEval_EvalFrameDefault */

    /* For snapshots. */
    struct map threads; /* their states, by tid */
    struct map codes;   /* by address */
    struct map ips;     /* by a code's number and an index in its bytecode */
    uint64_t code_count;
    size_t code_bytes;

    /* For merging: the addresses to which the evaluator has been seen to return. */
    struct map evaluator_callers;
};

/* python_layout.c. Both return false for a version that is not known. */
bool python_read_layout(const struct library *library, struct python_layout *layout);
bool python_old_layout(unsigned minor, struct python_layout *layout);

/* python_code.c */

/* The address for the instruction at `index` of a code object, or 0 for a frame that is not the
 * program's. When the object makes no sense, visit->memory has failed. */
uint64_t python_code_ip(struct python *python, struct visit *visit, uint64_t address,
                        int64_t index);
void python_forget_codes(struct python *python);

/* The line of the instruction at `index`, in units of two bytes. */
uint32_t python_line(unsigned minor, struct cursor table, uint32_t first_line, int64_t index);
