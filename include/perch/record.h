/* Records: the entries of a ring buffer or a recording, decoded. Numbers are in host byte order.
 * Record types and PERF_SAMPLE_* bits are those of <linux/perf_event.h>. */
#ifndef PERCH_RECORD_H
#define PERCH_RECORD_H

#include <perch/common.h>

PERCH_BEGIN_DECLS

/* What is counted and how its samples are laid out: a name and a perf_event_attr. */
typedef struct perch_event perch_event;

/* Never NULL. The text lasts as long as the event. */
PERCH_API const char *perch_event_name(const perch_event *event);

/* How far a call stack can be trusted. Every value from PERCH_STACK_CUT on is a cut stack. */
typedef enum perch_stack_state {
    PERCH_STACK_UNCHECKED,     /* a chain from elsewhere, or no stack at all */
    PERCH_STACK_COMPLETE,      /* it reaches the thread's first function */
    PERCH_STACK_JOINED,        /* its outer frames come from an earlier stack of the thread */
    PERCH_STACK_CUT,           /* a frame's caller could not be worked out */
    PERCH_STACK_CUT_BY_SIZE,   /* the copy of the stack ended */
    PERCH_STACK_CUT_BY_DEPTH,  /* it has as many frames as are allowed */
    PERCH_STACK_CUT_NO_BINARY, /* a binary on the way is missing, or is another build */
} perch_stack_state;

typedef struct perch_read_value {
    uint64_t value, id, lost;
} perch_read_value; /* its layout is final */

typedef struct perch_branch {
    uint64_t from, to;
    uint64_t flags; /* the kernel's bit fields, the first in the lowest bit on any host */
} perch_branch;     /* its layout is final */

typedef struct perch_registers {
    uint64_t abi;           /* PERF_SAMPLE_REGS_ABI_*; 0 when there are none */
    uint64_t mask;          /* which registers follow, in perf's numbering */
    const uint64_t *values; /* one for each bit of the mask, lowest first */
} perch_registers;          /* its layout is final */

/* A sample's own fields. Those that `fields` does not name are zero. */
typedef struct perch_record_sample {
    uint64_t fields; /* PERF_SAMPLE_* */
    uint64_t ip, address;
    uint64_t period; /* the event's fixed period when samples carry none */
    uint64_t time_enabled, time_running;
    const perch_read_value *values;
    size_t value_count;
    const uint64_t *chain; /* leaf first, with PERF_CONTEXT_* markers */
    size_t chain_count;
    const uint8_t *raw; /* in the record's byte order */
    size_t raw_size;
    const perch_branch *branches;
    size_t branch_count;
    perch_registers user_registers, interrupt_registers;
    const uint8_t *stack; /* in the record's byte order */
    size_t stack_size;    /* the bytes that the kernel filled */
    size_t stack_room;    /* the bytes that the record sets aside */
    uint64_t weight;      /* the plain weight, or the first of three */
    uint16_t weight2, weight3;
    uint64_t data_source, transaction, physical_address, cgroup, data_page_size, code_page_size;
    uint64_t branch_index;           /* the hardware's own, with PERF_SAMPLE_BRANCH_HW_INDEX */
    const uint64_t *branch_counters; /* one for each branch, or NULL */
    const uint8_t *aux;
    size_t aux_size;

    /* hiperf's additions. A stack id stands for an empty chain: see perch_stack_table. On a
     * microkernel each context marker in the chain moves on to the next server's process. */
    uint64_t stack_id;
    const uint64_t *server_pids;
    size_t server_pid_count;
} perch_record_sample;

/* MMAP and MMAP2. The former has the first four members only. */
typedef struct perch_record_mmap {
    uint64_t start, length, offset;
    const char *path;
    uint32_t major, minor;
    uint64_t inode, inode_generation;
    perch_build_id build_id; /* stands in place of the device and inode */
    uint32_t protection, flags;
} perch_record_mmap;

typedef struct perch_record_comm {
    const char *name;
} perch_record_comm;

/* FORK and EXIT. */
typedef struct perch_record_task {
    int32_t parent_pid, parent_tid;
    uint64_t time;
} perch_record_task;

/* LOST and LOST_SAMPLES. */
typedef struct perch_record_lost {
    uint64_t id, count;
} perch_record_lost;

typedef struct perch_record_ksymbol {
    uint64_t start;
    uint32_t length;
    uint16_t kind, flags;
    const char *name;
} perch_record_ksymbol;

typedef struct perch_record_cgroup {
    uint64_t id;
    const char *path;
} perch_record_cgroup;

typedef struct perch_record {
    uint32_t type; /* PERF_RECORD_* */
    uint16_t misc; /* PERF_RECORD_MISC_* */
    bool big_endian;
    const perch_event *event; /* NULL when the record does not say */
    uint64_t offset;          /* where it lies in its recording, for messages */
    const uint8_t *bytes;     /* as stored, the header included */
    size_t size;
    const uint8_t *payload; /* what follows an AUXTRACE or TRACING_DATA record */
    size_t payload_size;

    /* Who and when. `known` has PERF_SAMPLE_TID, _TIME, _ID, _STREAM_ID and _CPU for those that
     * are. A pid and tid in the record's body, as in MMAP, COMM and FORK, are the ones here. */
    uint64_t known;
    int32_t pid, tid;
    uint64_t time, id, stream_id;
    uint32_t cpu;
    int32_t running_pid, running_tid; /* for those types, the task that was running instead */

    /* The member for `type`; NULL for a type that is unknown or has no body. */
    union {
        void *body;
        perch_record_sample *sample;
        perch_record_mmap *mmap;
        perch_record_comm *comm;
        perch_record_task *task;
        perch_record_lost *lost;
        perch_record_ksymbol *ksymbol;
        perch_record_cgroup *cgroup;
    };
} perch_record;

PERCH_END_DECLS

#endif
