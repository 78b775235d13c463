/* Records: the entries of a ring buffer or a recording, decoded. Numbers are in host byte order.
 * Record types and PERF_SAMPLE_* bits are those of <linux/perf_event.h>.
 * Threads: any may read a record or an event for as long as it is lent and unchanged. */
#ifndef PERCH_RECORD_H
#define PERCH_RECORD_H

#include <perch/record_types.h>

PERCH_BEGIN_DECLS

/* What is counted and how its samples are laid out: a name and a perf_event_attr. */
typedef struct perch_event perch_event;

/* Never NULL. The text lasts as long as the event. */
PERCH_API const char *perch_event_name(const perch_event *event);

/* Its place among the events of its recording or decoder. */
PERCH_API size_t perch_event_index(const perch_event *event);

/* Lends the ids that its records carry, until another is added. Returns their number. */
PERCH_API size_t perch_event_ids(const perch_event *event, const uint64_t **ids);

/* Fills in a struct perf_event_attr of `size` bytes. Fields past them are left out. */
PERCH_API int perch_event_attr(const perch_event *event, void *attr, size_t size,
                               perch_error *error);

/* How far a call stack can be trusted. Every value from PERCH_STACK_CUT on is a cut stack. */
typedef enum perch_stack_state {
    PERCH_STACK_UNCHECKED, /* frame pointers, which may have skipped callers; or no stack at all */
    PERCH_STACK_COMPLETE,  /* it reaches the thread's first function */
    PERCH_STACK_JOINED,    /* its outer frames come from an earlier stack of the thread */
    PERCH_STACK_CUT,       /* a frame's caller could not be worked out */
    PERCH_STACK_CUT_BY_SIZE,   /* the copy of the stack ended */
    PERCH_STACK_CUT_BY_DEPTH,  /* it has as many frames as are allowed */
    PERCH_STACK_CUT_NO_BINARY, /* a binary on the way is missing, or is another build */
    PERCH_STACK_SCANNED,       /* callers were found by a search: some may be missing or stale */
} perch_stack_state;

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
     * are. A pid and tid in a kernel record's body, as in MMAP or FORK, are the ones here. */
    uint64_t known;
    int32_t pid, tid;
    uint64_t time, id, stream_id;
    uint32_t cpu;
    int32_t running_pid, running_tid; /* for those types, the task that was running instead */

    /* The member for `type`; NULL for a type that is unknown or has no body. That of one of
     * simpleperf's own types is private. */
    union {
        void *body;
        perch_record_sample *sample;
        perch_record_mmap *mmap;
        perch_record_comm *comm;
        perch_record_task *task;
        perch_record_lost *lost;
        perch_record_throttle *throttle;
        perch_record_read *read;
        perch_record_aux *aux;
        perch_record_switch *context_switch;
        perch_record_namespaces *namespaces;
        perch_record_ksymbol *ksymbol;
        perch_record_bpf *bpf;
        perch_record_cgroup *cgroup;
        perch_record_text_poke *text_poke;
        perch_record_aux_output *aux_output;
        perch_record_deferred *deferred;
        perch_record_attr *attr;
        perch_record_event_type *event_type;
        perch_record_build_id *build_id;
        perch_record_id_index *id_index;
        perch_record_auxtrace_info *auxtrace_info;
        perch_record_auxtrace *auxtrace;
        perch_record_auxtrace_error *auxtrace_error;
        perch_record_thread_map *thread_map;
        perch_record_cpu_map *cpu_map;
        perch_record_stat_config *stat_config;
        perch_record_stat *stat;
        perch_record_stat_round *stat_round;
        perch_record_event_update *event_update;
        perch_record_time_conv *time_conv;
        perch_record_data *data;
        perch_record_bpf_metadata *bpf_metadata;
        perch_record_schedstat *schedstat;
    };
} perch_record;

/* A static string such as "MMAP2"; NULL for a type that perch does not know. */
PERCH_API const char *perch_record_type_name(uint32_t type);

/* Takes such a name in either case, with or without "PERF_RECORD_", or a number. */
PERCH_API int perch_record_type_parse(const char *text, uint32_t *type, perch_error *error);

/* The values are those of PERF_RECORD_MISC_CPUMODE_MASK. */
typedef enum perch_privilege {
    PERCH_IN_UNKNOWN,
    PERCH_IN_KERNEL,
    PERCH_IN_USER,
    PERCH_IN_HYPERVISOR,
    PERCH_IN_GUEST_KERNEL,
    PERCH_IN_GUEST_USER,
} perch_privilege;

PERCH_API perch_privilege perch_record_privilege(const perch_record *record);

/* A record of the caller's own, with a zeroed body to fill in. `event` may be NULL except for a
 * sample. It must outlive the record, as must whatever the caller makes the members point to. */
PERCH_API int perch_record_new(uint32_t type, const perch_event *event, perch_record **record,
                               perch_error *error);

/* Likewise, an MMAP2 record for a line of /proc/PID/maps. */
PERCH_API int perch_record_new_mapping(int32_t pid, const char *line, const perch_event *event,
                                       perch_record **record, perch_error *error);

/* Likewise, a copy to keep or to change. It shares only the event with the original. */
PERCH_API int perch_record_copy(const perch_record *record, perch_record **copy,
                                perch_error *error);

/* Only for records from those three functions. */
PERCH_API void perch_record_free(perch_record *record);

typedef enum perch_notation { PERCH_INDENTED, PERCH_JSON_LINE } perch_notation;

/* Every field as text that ends with a line break. The caller passes it to free(). */
PERCH_API int perch_record_describe(const perch_record *record, perch_notation notation,
                                    char **text, perch_error *error);

PERCH_END_DECLS

#endif
