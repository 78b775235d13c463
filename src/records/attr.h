/* perf_event_attr in its newest layout, free of bit fields and of the system header's age. */
#pragma once

#include "base/cursor.h"
#include "base/out.h"
#include "records/abi.h"

struct attr {
    uint32_t type, size;
    uint64_t config;
    uint64_t period; /* a frequency with ATTR_FREQ */
    uint64_t sample_type, read_format;
    uint64_t flags;  /* ATTR_*, the first in the lowest bit on any host */
    uint32_t wakeup; /* samples, or bytes with ATTR_WATERMARK */
    uint32_t bp_type;
    uint64_t config1, config2; /* also a breakpoint's address and length, and a probe's place */
    uint64_t branch_sample_type, sample_regs_user;
    uint32_t sample_stack_user;
    int32_t clockid;
    uint64_t sample_regs_intr;
    uint32_t aux_watermark;
    uint16_t sample_max_stack, reserved;
    uint32_t aux_sample_size, aux_action;
    uint64_t sig_data, config3, config4;
};

_Static_assert(sizeof(struct attr) == 144, "the kernel's layout");

#define ATTR_BIT(n) (UINT64_C(1) << (n))
#define ATTR_DISABLED ATTR_BIT(0)
#define ATTR_INHERIT ATTR_BIT(1)
#define ATTR_PINNED ATTR_BIT(2)
#define ATTR_EXCLUSIVE ATTR_BIT(3)
#define ATTR_EXCLUDE_USER ATTR_BIT(4)
#define ATTR_EXCLUDE_KERNEL ATTR_BIT(5)
#define ATTR_EXCLUDE_HV ATTR_BIT(6)
#define ATTR_EXCLUDE_IDLE ATTR_BIT(7)
#define ATTR_MMAP ATTR_BIT(8)
#define ATTR_COMM ATTR_BIT(9)
#define ATTR_FREQ ATTR_BIT(10)
#define ATTR_INHERIT_STAT ATTR_BIT(11)
#define ATTR_ENABLE_ON_EXEC ATTR_BIT(12)
#define ATTR_TASK ATTR_BIT(13)
#define ATTR_WATERMARK ATTR_BIT(14)
#define ATTR_PRECISE_SHIFT 15
#define ATTR_PRECISE_MASK (ATTR_BIT(15) | ATTR_BIT(16))
#define ATTR_MMAP_DATA ATTR_BIT(17)
#define ATTR_SAMPLE_ID_ALL ATTR_BIT(18)
#define ATTR_EXCLUDE_HOST ATTR_BIT(19)
#define ATTR_EXCLUDE_GUEST ATTR_BIT(20)
#define ATTR_EXCLUDE_CALLCHAIN_KERNEL ATTR_BIT(21)
#define ATTR_EXCLUDE_CALLCHAIN_USER ATTR_BIT(22)
#define ATTR_MMAP2 ATTR_BIT(23)
#define ATTR_COMM_EXEC ATTR_BIT(24)
#define ATTR_USE_CLOCKID ATTR_BIT(25)
#define ATTR_CONTEXT_SWITCH ATTR_BIT(26)
#define ATTR_WRITE_BACKWARD ATTR_BIT(27)
#define ATTR_NAMESPACES ATTR_BIT(28)
#define ATTR_KSYMBOL ATTR_BIT(29)
#define ATTR_BPF_EVENT ATTR_BIT(30)
#define ATTR_AUX_OUTPUT ATTR_BIT(31)
#define ATTR_CGROUP ATTR_BIT(32)
#define ATTR_TEXT_POKE ATTR_BIT(33)
#define ATTR_BUILD_ID ATTR_BIT(34)
#define ATTR_INHERIT_THREAD ATTR_BIT(35)
#define ATTR_REMOVE_ON_EXEC ATTR_BIT(36)
#define ATTR_SIGTRAP ATTR_BIT(37)
#define ATTR_DEFER_CALLCHAIN ATTR_BIT(38)
#define ATTR_DEFER_OUTPUT ATTR_BIT(39)

static inline bool attr_is_clock(const struct attr *attr) {
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* Reads an attr of any size: what it lacks is zero, and what we do not know is stepped over.
 * attr->size is the size that it had. */
void attr_decode(struct cursor *cursor, struct attr *attr);

/* Writes an attr as `size` bytes, which is at least PERF_ATTR_SIZE_VER0. */
void attr_encode(const struct attr *attr, struct out *out, uint32_t size);

/* The same for a caller's struct perf_event_attr. The first fails if its size is too small, and the
 * second when memory runs out. */
bool attr_from_host(const void *bytes, struct attr *attr);
bool attr_to_bytes(const struct attr *attr, void *bytes, uint32_t size, bool big_endian);

/* The size to store an attr at: 128 bytes, the most that perf 6.1 takes, if that loses nothing. */
uint32_t attr_stored_size(const struct attr *attr);
