/* Looking into a sample's call chain and packed words, and changing its chain.
 * Threads: a stack table is for one thread at a time. The rest only use their arguments. */
#ifndef PERCH_SAMPLE_FIELDS_H
#define PERCH_SAMPLE_FIELDS_H

#include <perch/record.h>

PERCH_BEGIN_DECLS

typedef struct perch_chain_frame {
    uint64_t ip;
    perch_privilege privilege;
    int32_t pid;    /* whose address space it is in: the sample's, or a microkernel's server's */
    size_t next;    /* the position in the chain after this frame */
    size_t markers; /* how many came before it */
    /* A repeated marker stands just before it. In a chain that perch unwound, a signal interrupted
     * this frame. In hiperf's, the frames borrowed from an earlier stack start here. */
    bool follows_break;
} perch_chain_frame; /* its layout is final */

/* Moves `frame`, which starts zeroed, to the sample's next frame. Returns false past the last. */
PERCH_API bool perch_record_next_frame(const perch_record *record, perch_chain_frame *frame);

/* The mark that the sample's unwinder left. */
PERCH_API perch_stack_state perch_record_stack_state(const perch_record *record);

/* Makes `ips`, which it copies, the user part of a sample's chain, marks it with `state`, and takes
 * away the user registers and the stack dump. The record is the caller's own. */
PERCH_API int perch_record_replace_stack(perch_record *record, const uint64_t *ips, size_t count,
                                         perch_stack_state state, bool keep_kernel_frames,
                                         perch_error *error);

/* Reads a register by its name in perf ("sp", "ax", "x0", "lr") or in the CPU's manual ("rsp").
 * `arch` is the recording's PERCH_FEATURE_ARCH: x86, arm64 and RISC-V are known. Fails with
 * PERCH_NOT_FOUND if there is no such register, or it was not sampled. */
PERCH_API int perch_register_value(const perch_registers *registers, const char *arch,
                                   const char *name, uint64_t *value, perch_error *error);

/* Stores each distinct chain once, and callers that chains share once. */
typedef struct perch_stack_table perch_stack_table;

PERCH_API int perch_stack_table_new(perch_stack_table **table, perch_error *error);
PERCH_API void perch_stack_table_free(perch_stack_table *table);

/* Replaces the sample's chain with a stack_id. Equal chains get the same, and an empty one 0. */
PERCH_API int perch_stack_table_intern(perch_stack_table *table, perch_record_sample *sample,
                                       perch_error *error);

/* Replaces a stack_id from this table with its chain, which is lent until the next restoring. */
PERCH_API int perch_stack_table_restore(perch_stack_table *table, perch_record_sample *sample,
                                        perch_error *error);

/* The parts of packed words, with the constants of <linux/perf_event.h> that their values are. */
typedef enum perch_part {
    /* Of a branch's flags. The first four are 0 or 1. */
    PERCH_BRANCH_MISPREDICTED = 0,
    PERCH_BRANCH_PREDICTED,
    PERCH_BRANCH_IN_TRANSACTION,
    PERCH_BRANCH_ABORTED,
    PERCH_BRANCH_CYCLES,
    PERCH_BRANCH_TYPE,        /* PERF_BR_* */
    PERCH_BRANCH_SPECULATION, /* PERF_BR_SPEC_* */
    PERCH_BRANCH_NEW_TYPE,    /* PERF_BR_NEW_*, when the type is PERF_BR_EXTEND_ABI */
    PERCH_BRANCH_PRIVILEGE,   /* PERF_BR_PRIV_* */

    /* Of a sample's data_source. */
    PERCH_MEMORY_OPERATION = 32, /* PERF_MEM_OP_* */
    PERCH_MEMORY_LEVEL,          /* PERF_MEM_LVL_* */
    PERCH_MEMORY_SNOOP,          /* PERF_MEM_SNOOP_* */
    PERCH_MEMORY_LOCK,           /* PERF_MEM_LOCK_* */
    PERCH_MEMORY_TLB,            /* PERF_MEM_TLB_* */
    PERCH_MEMORY_LEVEL_NUMBER,   /* PERF_MEM_LVLNUM_* */
    PERCH_MEMORY_REMOTE,         /* 0 or 1 */
    PERCH_MEMORY_SNOOP_EXTRA,    /* PERF_MEM_SNOOPX_* */
    PERCH_MEMORY_BLOCKED,        /* PERF_MEM_BLK_* */
    PERCH_MEMORY_HOPS,           /* PERF_MEM_HOPS_* */
    PERCH_MEMORY_REGION,         /* PERF_MEM_REGION_* */

    /* Of a sample's transaction. */
    PERCH_TRANSACTION_FLAGS = 64, /* PERF_TXN_* */
    PERCH_TRANSACTION_ABORT_CODE,
} perch_part;

/* 0 for a part that this version does not know. */
PERCH_API uint32_t perch_part_value(perch_part part, uint64_t word);

enum { PERCH_PART_TEXT_SIZE = 160 };

/* Writes the value in words, such as "hit l1" or "return", and returns `text`. */
PERCH_API char *perch_part_format(perch_part part, uint64_t word, char text[PERCH_PART_TEXT_SIZE]);

PERCH_END_DECLS

#endif
