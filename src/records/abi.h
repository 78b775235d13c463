/* The kernel's and perf's constants, with those that older system headers lack. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

enum {
    RECORD_CALLCHAIN_DEFERRED = 22,

    /* Written by perf, not by the kernel. They have no id trailer. */
    RECORD_FIRST_USER_TYPE = 64,
    RECORD_HEADER_ATTR = 64,
    RECORD_HEADER_EVENT_TYPE,
    RECORD_HEADER_TRACING_DATA,
    RECORD_HEADER_BUILD_ID,
    RECORD_FINISHED_ROUND,
    RECORD_ID_INDEX,
    RECORD_AUXTRACE_INFO,
    RECORD_AUXTRACE,
    RECORD_AUXTRACE_ERROR,
    RECORD_THREAD_MAP,
    RECORD_CPU_MAP,
    RECORD_STAT_CONFIG,
    RECORD_STAT,
    RECORD_STAT_ROUND,
    RECORD_EVENT_UPDATE,
    RECORD_TIME_CONV,
    RECORD_HEADER_FEATURE,
    RECORD_COMPRESSED,
    RECORD_FINISHED_INIT,
    RECORD_COMPRESSED2,
    RECORD_BPF_METADATA,
    RECORD_SCHEDSTAT_CPU,
    RECORD_SCHEDSTAT_DOMAIN,
};

enum { RECORD_HEADER_SIZE = 8, RECORD_MAX_SIZE = 65535 };

#define FORMAT_LOST (UINT64_C(1) << 4)
#define SAMPLE_BRANCH_COUNTERS (UINT64_C(1) << 19)
#define SAMPLE_REGS_ABI_SIMD UINT64_C(4)
#define SAMPLE_SERVER_PIDS (UINT64_C(1) << 31) /* hiperf's, on the HongMeng kernel */

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

/* A sample's perch_stack_state lies in bits of `misc` that neither the kernel nor perf uses. In a
 * chain so marked, a repeated PERF_CONTEXT_USER says that a signal interrupted the next frame. */
enum { MISC_STACK_STATE_SHIFT = 8, MISC_STACK_STATE_MASK = 0xf00 };
