/* The bodies of the records that are not samples. See <perch/record.h>.
 * Threads: as for the record that holds them. */
#ifndef PERCH_RECORD_TYPES_H
#define PERCH_RECORD_TYPES_H

#include <perch/common.h>

PERCH_BEGIN_DECLS

/* The types that <linux/perf_event.h> has only lately, or not at all. */
enum {
    PERCH_RECORD_CALLCHAIN_DEFERRED = 22,

    /* Written by perf, not by the kernel. They have no id trailer. */
    PERCH_RECORD_HEADER_ATTR = 64,
    PERCH_RECORD_HEADER_EVENT_TYPE,
    PERCH_RECORD_HEADER_TRACING_DATA,
    PERCH_RECORD_HEADER_BUILD_ID,
    PERCH_RECORD_FINISHED_ROUND,
    PERCH_RECORD_ID_INDEX,
    PERCH_RECORD_AUXTRACE_INFO,
    PERCH_RECORD_AUXTRACE,
    PERCH_RECORD_AUXTRACE_ERROR,
    PERCH_RECORD_THREAD_MAP,
    PERCH_RECORD_CPU_MAP,
    PERCH_RECORD_STAT_CONFIG,
    PERCH_RECORD_STAT,
    PERCH_RECORD_STAT_ROUND,
    PERCH_RECORD_EVENT_UPDATE,
    PERCH_RECORD_TIME_CONV,
    PERCH_RECORD_HEADER_FEATURE,
    PERCH_RECORD_COMPRESSED,
    PERCH_RECORD_FINISHED_INIT,
    PERCH_RECORD_COMPRESSED2,
    PERCH_RECORD_BPF_METADATA,
    PERCH_RECORD_SCHEDSTAT_CPU,
    PERCH_RECORD_SCHEDSTAT_DOMAIN,
};

/* The items of arrays. Their layouts are final. */

typedef struct perch_read_value {
    uint64_t value, id, lost;
} perch_read_value;

typedef struct perch_namespace {
    uint64_t device, inode;
} perch_namespace;

typedef struct perch_id_entry {
    uint64_t id, index;
    int64_t cpu, tid;
    int64_t machine_pid, vcpu; /* of a guest */
} perch_id_entry;

typedef struct perch_thread_entry {
    int64_t tid;
    const char *name; /* 16 bytes at most */
} perch_thread_entry;

typedef struct perch_stat_setting {
    uint64_t tag, value;
} perch_stat_setting;

typedef struct perch_bpf_note {
    const char *key, *value; /* 64 and 256 bytes at most */
} perch_bpf_note;

/* The kernel's records. SWITCH and ITRACE_START need no body. */

/* MMAP and MMAP2. The former has the first four members only. */
typedef struct perch_record_mmap {
    uint64_t start, length, offset;
    const char *path;
    uint32_t major, minor;
    uint64_t inode, inode_generation;
    perch_build_id build_id; /* in place of the device and inode, with MISC_MMAP_BUILD_ID */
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

/* LOST and LOST_SAMPLES. The latter has no id of its own. */
typedef struct perch_record_lost {
    uint64_t id, count;
} perch_record_lost;

/* THROTTLE and UNTHROTTLE. */
typedef struct perch_record_throttle {
    uint64_t time, id, stream_id;
} perch_record_throttle;

typedef struct perch_record_read {
    uint64_t time_enabled, time_running;
    const perch_read_value *values;
    size_t value_count;
} perch_record_read;

typedef struct perch_record_aux {
    uint64_t offset, size;
    uint64_t flags; /* PERF_AUX_FLAG_* */
} perch_record_aux;

/* SWITCH_CPU_WIDE: the next task with PERF_RECORD_MISC_SWITCH_OUT, or else the previous one. */
typedef struct perch_record_switch {
    int32_t other_pid, other_tid;
} perch_record_switch;

typedef struct perch_record_namespaces {
    const perch_namespace *items; /* by NET_NS_INDEX and its kin */
    size_t count;
} perch_record_namespaces;

typedef struct perch_record_ksymbol {
    uint64_t start;
    uint32_t length;
    uint16_t kind, flags;
    const char *name;
} perch_record_ksymbol;

typedef struct perch_record_bpf {
    uint16_t kind, flags;
    uint32_t program_id;
    const uint8_t *tag; /* 8 bytes */
} perch_record_bpf;

typedef struct perch_record_cgroup {
    uint64_t id;
    const char *path;
} perch_record_cgroup;

typedef struct perch_record_text_poke {
    uint64_t ip;
    const uint8_t *old_bytes, *new_bytes;
    size_t old_size, new_size;
} perch_record_text_poke;

typedef struct perch_record_aux_output {
    uint64_t hardware_id;
} perch_record_aux_output;

typedef struct perch_record_deferred {
    uint64_t cookie;
    const uint64_t *chain; /* leaf first, without markers */
    size_t chain_count;
} perch_record_deferred;

/* perf's records. HEADER_TRACING_DATA has only a payload, and FINISHED_* have nothing. */

typedef struct perch_record_attr {
    const void *attr; /* a struct perf_event_attr of this host, as long as its `size` says */
    const uint64_t *ids;
    size_t id_count;
} perch_record_attr;

typedef struct perch_record_event_type {
    uint64_t config;
    const char *name;
} perch_record_event_type;

typedef struct perch_record_build_id {
    int32_t pid;
    perch_build_id id; /* 20 bytes long, unless bit 15 of `misc` is set */
    const char *path;
} perch_record_build_id;

typedef struct perch_record_id_index {
    const perch_id_entry *entries;
    size_t count;
    bool has_guests;
} perch_record_id_index;

typedef struct perch_record_auxtrace_info {
    uint32_t kind;
    const uint64_t *words; /* private to the kind of trace */
    size_t word_count;
} perch_record_auxtrace_info;

/* The trace itself is the record's payload. */
typedef struct perch_record_auxtrace {
    uint64_t offset, reference;
    uint32_t index;
    int32_t tid, cpu;
    int32_t pid; /* from hiperf; perf leaves it 0 */
} perch_record_auxtrace;

typedef struct perch_record_auxtrace_error {
    uint32_t kind, code;
    int32_t cpu, pid, tid;
    uint32_t version; /* 1 adds the time, and 2 the guest */
    uint64_t ip, time;
    const char *message; /* 64 bytes at most */
    int32_t machine_pid, vcpu;
} perch_record_auxtrace_error;

typedef struct perch_record_thread_map {
    const perch_thread_entry *threads;
    size_t count;
} perch_record_thread_map;

/* Stored as a list, a mask or a range, and encoded as a list, which every reader knows. */
typedef struct perch_record_cpu_map {
    const int32_t *cpus; /* -1 is any CPU */
    size_t count;
} perch_record_cpu_map;

typedef struct perch_record_stat_config {
    const perch_stat_setting *settings;
    size_t count;
} perch_record_stat_config;

typedef struct perch_record_stat {
    uint64_t id;
    int32_t cpu_index, thread_index; /* in the CPU_MAP and THREAD_MAP */
    uint64_t value, time_enabled, time_running;
} perch_record_stat;

typedef struct perch_record_stat_round {
    uint64_t kind; /* 0 ends an interval, and 1 the run */
    uint64_t time;
} perch_record_stat_round;

enum { PERCH_UPDATE_UNIT, PERCH_UPDATE_SCALE, PERCH_UPDATE_NAME, PERCH_UPDATE_CPUS };

typedef struct perch_record_event_update {
    uint64_t kind, id; /* PERCH_UPDATE_* says which of the others is set */
    const char *text;  /* the unit or the name */
    double scale;
    const int32_t *cpus;
    size_t cpu_count;
    const uint8_t *bytes; /* for any other kind */
    size_t size;
} perch_record_event_update;

/* The members of struct perf_event_mmap_page that turn cycles into time. */
typedef struct perch_record_time_conv {
    uint64_t shift, multiplier, zero, cycles, mask;
    uint8_t has_zero, is_short;
} perch_record_time_conv;

/* HEADER_FEATURE, COMPRESSED and COMPRESSED2. Only the first has a number. */
typedef struct perch_record_data {
    uint64_t feature;
    const uint8_t *bytes; /* in the record's byte order */
    size_t size;
} perch_record_data;

typedef struct perch_record_bpf_metadata {
    const char *program; /* 512 bytes at most */
    const perch_bpf_note *notes;
    size_t count;
} perch_record_bpf_metadata;

/* SCHEDSTAT_CPU and SCHEDSTAT_DOMAIN: a line of /proc/schedstat. */
typedef struct perch_record_schedstat {
    uint64_t time;
    uint32_t cpu;
    uint16_t version, domain;
    const uint64_t *counters; /* in that file's order; a CPU has 9 */
    size_t count;
} perch_record_schedstat;

PERCH_END_DECLS

#endif
