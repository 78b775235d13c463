/* Call frame information: where each function lies, and how it keeps its caller's registers.
 * Nothing here changes once it is made, so any thread may use it. Every address is a vaddr. */
#pragma once

#include "elf/image.h"

enum cfi_format { CFI_EH_FRAME, CFI_DEBUG_FRAME, CFI_FORMAT_COUNT };

/* The bytes of one section. They may be damaged, and outlive what is made from them. */
struct cfi_section {
    enum cfi_format format;
    uint8_t word_size; /* 4 or 8 */
    struct cursor entries;
    struct cursor header; /* .eh_frame_hdr; when it is empty, the entries are indexed instead */
    uint64_t entries_vaddr, header_vaddr;
};

/* One section, ready for searching. */
struct cfi;

/* Both return NULL when memory runs out. An image without such a section gives an empty one. */
struct cfi *cfi_new(const struct cfi_section *section);
struct cfi *cfi_of_image(const struct image *image, enum cfi_format format);
void cfi_free(struct cfi *cfi);

/* How an address is written: a DW_EH_PE_* value, and what it may be relative to. */
struct cfi_encoding {
    uint8_t form, word_size;
    const uint8_t *section; /* the section's first byte */
    uint64_t section_vaddr;
};

/* An FDE, with what it inherits from its CIE. */
struct cfi_function {
    uint64_t start, end;
    uint64_t next_start;  /* of the function that cfi_find has after it; or 0 */
    bool is_signal_frame; /* its caller was interrupted, and made no call */
    uint64_t return_column, code_factor;
    int64_t data_factor;
    struct cfi_encoding encoding;
    struct cursor common_program, program;
};

/* Returns false when no function holds `vaddr`. `cfi` may be NULL. */
bool cfi_find(const struct cfi *cfi, uint64_t vaddr, struct cfi_function *function);

/* For the section of one piece of generated code, which begins at `start`: finds the function that
 * holds the code `distance` further on, and the vaddr that it knows that by. */
bool cfi_find_piece(const struct cfi_section *section, uint64_t start, uint64_t distance,
                    struct cfi_function *function, uint64_t *vaddr);

uint64_t cfi_read_address(struct cursor *cursor, const struct cfi_encoding *encoding);

/* Rules for higher DWARF registers, which are not general-purpose ones, are dropped. */
enum { CFI_REGISTER_COUNT = 33 };

/* How to get a value in the caller. The CFA is the stack pointer before the call. */
struct cfi_rule {
    enum {
        CFI_SAME,          /* this function has not changed it */
        CFI_UNDEFINED,     /* it is lost */
        CFI_AT_OFFSET,     /* it is saved at CFA + offset */
        CFI_IS_OFFSET,     /* it is CFA + offset */
        CFI_IS_REGISTER,   /* it is the register `number` + offset */
        CFI_AT_EXPRESSION, /* it is saved where the expression says */
        CFI_IS_EXPRESSION,
    } kind;
    uint32_t number; /* a register, or the size of the expression */
    int64_t offset;
    const uint8_t *expression;
};

/* The rules at one address. */
struct cfi_row {
    struct cfi_rule cfa; /* a register, an expression or undefined */
    struct cfi_rule registers[CFI_REGISTER_COUNT];
    uint64_t start, end; /* all these addresses have the same */
};

/* Runs the function's program up to `vaddr`. Returns false if it is damaged. */
bool cfi_row_at(const struct cfi_function *function, uint64_t vaddr, struct cfi_row *row);

/* The frame that an expression is about. Each function returns false for an unknown value. */
struct cfi_frame {
    void *context;
    bool (*read_register)(void *context, uint64_t number, uint64_t *value);
    bool (*read_memory)(void *context, uint64_t address, size_t size, uint64_t *value);
    uint8_t word_size;
    bool big_endian;
};

/* Runs a rule's expression, which starts with `cfa` on its stack unless that is NULL. Returns false
 * if it is damaged, runs too long or needs an unknown value. */
bool cfi_evaluate(const struct cfi_rule *rule, const struct cfi_frame *frame, const uint64_t *cfa,
                  uint64_t *result);
