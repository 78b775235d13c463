/* The bodies of simpleperf's own records. */
#pragma once

#include <perch/record.h>

/* KERNEL_SYMBOL, which is the text of kallsyms, and TRACING_DATA. */
struct simpleperf_data {
    const uint8_t *bytes;
    size_t size;
};

struct simpleperf_dso {
    uint64_t kind, dso_id, min_vaddr;
    const char *path;
};

struct simpleperf_symbol {
    uint64_t vaddr, length, dso_id;
    const char *name;
};

struct simpleperf_event_ids {
    const struct simpleperf_event_id { uint64_t event_index, id; } * entries;
    size_t count;
};

struct simpleperf_chain {
    uint64_t kind, time;
    const uint64_t *ips, *sps;
    size_t count;
};

/* What follows these members has changed between versions, and stays bytes. */
struct simpleperf_unwinding {
    uint64_t time, used_time, error_code;
    struct simpleperf_data rest;
};

struct simpleperf_debug {
    uint64_t time;
    const char *text;
};
