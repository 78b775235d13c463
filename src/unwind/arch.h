/* What the unwinder knows about a processor. Registers go by their DWARF numbers. */
#pragma once

#include "binary/files.h"

/* What one instruction does to the flow of control and to the stack. */
struct instruction {
    enum {
        FLOW_NEXT,
        FLOW_CALL,
        FLOW_BRANCH, /* on a condition */
        FLOW_JUMP,
        FLOW_RETURN,       /* or a PLT stub's jump, whose target returns in its place */
        FLOW_ENTERS_FRAME, /* points the frame pointer at a frame record on top of the stack */
        FLOW_LEAVES_FRAME, /* leaves by the record that the frame pointer points at */
        FLOW_LOST,         /* what comes next, or where the stack pointer goes, is not known */
    } flow;
    int64_t distance; /* from its start to the target of a branch or jump */
    int64_t sp_change;
    /* It may move the frame pointer or the link register to or from a slot, which is counted from
     * the stack pointer before it. */
    struct transfer {
        enum { TRANSFER_NONE, TRANSFER_SAVE, TRANSFER_RESTORE } kind;
        int64_t slot;
    } fp, link;
    bool jumps_indirectly;
    bool is_unknown; /* even its length */
    bool traps;
};

/* What one instruction does with whole registers, which may hold addresses in the stack. */
struct move {
    enum {
        MOVE_NONE,
        MOVE_COPY,  /* target = source + offset */
        MOVE_LOAD,  /* target = the word at source + offset */
        MOVE_STORE, /* the word at target + offset = source */
        MOVE_PUSH,
        MOVE_POP,
        MOVE_LEAVE,
        MOVE_BLUR, /* target = something else */
    } kind;
    uint8_t target, source;
    int64_t offset;
};

struct code_pattern {
    const char *bytes;
    size_t size;
};

#define CODE_PATTERN(literal)                                                                      \
    { literal, sizeof(literal) - 1 }

struct arch {
    uint16_t machine; /* EM_* */
    uint8_t word_size;
    uint8_t ip, sp, fp;
    uint8_t link; /* where a call leaves the return address; 0 if that is on the stack */
    uint8_t register_count;
    uint8_t perf_numbers[CFI_REGISTER_COUNT];
    bool signs_return_addresses;
    /* A frame record, which is the saved frame pointer and then the return address, may lie
     * anywhere in its frame. So following one loses track of the stack pointer. */
    bool record_floats;

    /* The code that a signal handler returns to, and where the kernel has put each register of the
     * interrupted code, from the stack pointer there. */
    struct code_pattern signal_return;
    uint16_t signal_slots[CFI_REGISTER_COUNT];

    /* With this a new thread's first function ends the chain of frame records. */
    struct code_pattern clear_fp;

    /* Steps over one instruction. */
    struct instruction (*decode)(struct cursor *code);
    struct move (*decode_move)(struct cursor code); /* or NULL */
    bool (*follows_call)(const struct image *image, uint64_t vaddr);
};

extern const struct arch arch_x86_64, arch_i386, arch_aarch64;
