/* The kernel's and perf's constants, with those that older system headers lack. */
#pragma once

#include <linux/perf_event.h>
#include <perch/record_types.h>

enum {
    RECORD_FIRST_USER_TYPE = 64,

    /* In simpleperf's own types, `misc` holds the upper half of the size. */
    SIMPLEPERF_FIRST_TYPE = 32768,
    SIMPLEPERF_KERNEL_SYMBOL,
    SIMPLEPERF_DSO,
    SIMPLEPERF_SYMBOL,
    SIMPLEPERF_SPLIT,
    SIMPLEPERF_SPLIT_END,
    SIMPLEPERF_EVENT_ID,
    SIMPLEPERF_CALLCHAIN,
    SIMPLEPERF_UNWINDING_RESULT,
    SIMPLEPERF_TRACING_DATA,
    SIMPLEPERF_DEBUG,
    SIMPLEPERF_LAST_TYPE = 65535,

    HIPERF_CALLSTACK = 0x7fffffff, /* declared by hiperf, and never written */
};

/* In a mapping's protection: it is JIT code, and its file's symbols go by ip. */
enum { SIMPLEPERF_PROT_JIT = 0x4000 };

static inline bool is_simpleperf_type(uint32_t type) {
    return type >= SIMPLEPERF_FIRST_TYPE && type <= SIMPLEPERF_LAST_TYPE;
}

enum { RECORD_HEADER_SIZE = 8, RECORD_MAX_SIZE = 65535 };

enum { MISC_BUILD_ID_SIZE = 1 << 15 };  /* a build id entry states the size of its id */
enum { MISC_LOST_TO_FILTER = 1 << 15 }; /* a LOST_SAMPLES record counts what a filter left out */

#define FORMAT_LOST (UINT64_C(1) << 4)
#define SAMPLE_BRANCH_COUNTERS (UINT64_C(1) << 19)
#define SAMPLE_REGS_ABI_SIMD UINT64_C(4)
#define SAMPLE_SERVER_PIDS (UINT64_C(1) << 31) /* hiperf's, on the HongMeng kernel */

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

/* A sample's perch_stack_state lies in bits of `misc` that neither the kernel nor perf uses. In a
 * chain so marked, a repeated PERF_CONTEXT_USER says that a signal interrupted the next frame. */
enum { MISC_STACK_STATE_SHIFT = 8, MISC_STACK_STATE_MASK = 0xf00 };

static inline uint16_t misc_with_stack_state(uint16_t misc, unsigned state) {
    return (misc & ~MISC_STACK_STATE_MASK) |
           (state << MISC_STACK_STATE_SHIFT & MISC_STACK_STATE_MASK);
}

static inline bool is_context_marker(uint64_t entry) {
    return entry >= (uint64_t)PERF_CONTEXT_MAX;
}
