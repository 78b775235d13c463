/* What identifies a binary, and what an `offset` in it means. */
#pragma once

#include <perch/common.h>

enum binary_kind {
    BINARY_NONE,   /* memory that holds no known code; the offset is the ip */
    BINARY_FILE,   /* the offset is in the file */
    BINARY_VDSO,   /* likewise */
    BINARY_KERNEL, /* the offset is the ip; BPF programs and trampolines are part of it */
    BINARY_MODULE, /* the offset counts from the start of the module's mapping */
    BINARY_JIT,    /* all generated code of one process; the offset is the ip */
};

struct binary_key {
    enum binary_kind kind;
    const char *path; /* as perf shows it: "[kernel.kallsyms]", "[vdso]", "/tmp/perf-PID.map" */
    perch_build_id build_id;
    uint32_t major, minor; /* with the inode, a file's identity when it has no build id; or 0 */
    uint64_t inode;
    int32_t pid;         /* of a JIT binary */
    uint32_t generation; /* tells apart the JIT binaries of a pid that was reused or ran exec */
    bool is_32_bit;      /* which vDSO */
    const char *anchor;  /* for the kernel, a symbol such as "_text", or NULL */
    uint64_t anchor_ip;  /* where the anchor, or a module, was loaded */
    uint64_t birth; /* does the work of `generation` across the files of a capture; never stored */
};

bool binary_key_equal(const struct binary_key *a, const struct binary_key *b);
uint64_t binary_key_hash(const struct binary_key *key);

/* Whether the names that are stored under `table` are those of the binary `key`. */
bool binary_key_fits(const struct binary_key *table, const struct binary_key *key);
