/* The settings and privileges that decide what this process may measure. */
#pragma once

#include <perch/doctor.h>

/* Values of kernel.perf_event_paranoid: the highest at which anyone may do these. */
enum {
    PARANOID_TRACEPOINT_DATA = -1,
    PARANOID_ALL_TASKS = 0,
    PARANOID_KERNEL = 1,
    PARANOID_USER = 2,
};

/* A number from /proc/sys/kernel. */
int64_t host_setting(const char *name, int64_t fallback);
int host_paranoid(void);

/* One of CAP_*. Those of a user namespace do not count, because perf events ignore them. */
bool host_has_capability(unsigned capability);

/* Whether capabilities exempt us from the paranoid level. */
bool host_is_privileged(void);

/* Above PARANOID_USER, Debian's and Ubuntu's kernels take only CAP_SYS_ADMIN for an exemption. */
bool host_may_ignore_perfmon(void);

/* The bytes that all ring buffers together may take, unless the user has others already. */
uint64_t host_lockable_bytes(void);

/* The address of the kernel's symbol _stext, or 0 if it is hidden from us. */
uint64_t host_kernel_start(void);

enum topic {
    TOPIC_PARANOID,
    TOPIC_CAPABILITIES,
    TOPIC_LOCKED_MEMORY,
    TOPIC_KERNEL_NAMES,
    TOPIC_TRACEFS,
    TOPIC_PMU,
    TOPIC_SECCOMP,
};

perch_finding examine(enum topic topic);
