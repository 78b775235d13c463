#include "kernel/user_read.h"

#include <stdatomic.h>
#include <sys/mman.h>

#include "base/text.h"

/* In the number of an Intel counter: the register holds shares, which only the kernel makes counts.
 */
enum { TOPDOWN_METRICS = 1 << 29 };

#if defined(__x86_64__)

enum { HAS_USER_READS = true, CONFIG1_USER_READS = 0 };

static uint64_t read_hardware_counter(uint32_t index) {
    return __builtin_ia32_rdpmc((int)index);
}

static uint64_t read_clock_cycles(void) {
    return __builtin_ia32_rdtsc();
}

#elif defined(__aarch64__)

enum { HAS_USER_READS = true, CONFIG1_USER_READS = 2 };
enum { CYCLE_COUNTER = 31, INSTRUCTION_COUNTER = 32 };

#define READ_REGISTER(name) __asm__ volatile("mrs %0, " name : "=r"(value))

/* A register's name is part of the instruction, so each counter needs an instruction of its own. */
#define COUNTER(n)                                                                                 \
    case n:                                                                                        \
        READ_REGISTER("pmevcntr" #n "_el0");                                                       \
        break;
#define TEN_COUNTERS(tens)                                                                         \
    COUNTER(tens##0)                                                                               \
    COUNTER(tens##1)                                                                               \
    COUNTER(tens##2)                                                                               \
    COUNTER(tens##3)                                                                               \
    COUNTER(tens##4)                                                                               \
    COUNTER(tens##5) COUNTER(tens##6) COUNTER(tens##7) COUNTER(tens##8) COUNTER(tens##9)

static uint64_t read_hardware_counter(uint32_t index) {
    uint64_t value = 0;
    switch (index) {
        TEN_COUNTERS()
        TEN_COUNTERS(1)
        TEN_COUNTERS(2)
        COUNTER(30)
    case CYCLE_COUNTER:
        READ_REGISTER("pmccntr_el0");
        break;
    case INSTRUCTION_COUNTER:
        READ_REGISTER("s3_3_c9_c4_0"); /* pmicntr_el0, which older assemblers do not know */
        break;
    }
    return value;
}

static uint64_t read_clock_cycles(void) {
    uint64_t value;
    READ_REGISTER("cntvct_el0");
    return value;
}

#else

enum { HAS_USER_READS = false, CONFIG1_USER_READS = 0 };

static uint64_t read_hardware_counter(uint32_t index) {
    return index;
}

static uint64_t read_clock_cycles(void) {
    return 0;
}

#endif

bool is_cpu_event(const struct event_spec *spec) {
    uint32_t type = spec->attr.type;
    return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW ||
           (spec->pmu &&
            (text_starts_with(spec->pmu, "cpu") || text_starts_with(spec->pmu, "armv")));
}

void ask_for_user_reads(struct attr *attr) {
    attr->config1 |= CONFIG1_USER_READS;
}

struct perf_event_mmap_page *user_page_map(int fd) {
    if (!HAS_USER_READS)
        return NULL;
    void *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
    return page == MAP_FAILED ? NULL : page;
}

void user_page_unmap(struct perf_event_mmap_page *page) {
    if (page)
        munmap(page, (size_t)getpagesize());
}

/* The nanoseconds since the kernel last wrote the times. */
static uint64_t user_page_elapsed(const volatile struct perf_event_mmap_page *page) {
    uint64_t cycles = read_clock_cycles();
    if (page->cap_user_time_short)
        cycles = page->time_cycles + ((cycles - page->time_cycles) & page->time_mask);
    /* The product is taken in two parts, so that it does not overflow. */
    unsigned shift = page->time_shift;
    uint64_t whole = cycles >> shift, rest = cycles - (whole << shift);
    return page->time_offset + whole * page->time_mult + (rest * page->time_mult >> shift);
}

bool user_page_read(const volatile struct perf_event_mmap_page *page, struct tally *tally) {
    /* The kernel updates the page on this very CPU, so only the compiler needs a fence. */
    uint32_t version;
    do {
        version = page->lock;
        atomic_signal_fence(memory_order_seq_cst);
        uint32_t index = page->index;
        if (!index || (index - 1) & TOPDOWN_METRICS || !page->cap_user_rdpmc ||
            !page->cap_user_time)
            return false;
        unsigned spare_bits = 64 - page->pmc_width;
        int64_t progress = (int64_t)(read_hardware_counter(index - 1) << spare_bits) >> spare_bits;
        uint64_t elapsed = user_page_elapsed(page);
        *tally = (struct tally){(uint64_t)page->offset + (uint64_t)progress,
                                page->time_enabled + elapsed, page->time_running + elapsed};
        atomic_signal_fence(memory_order_seq_cst);
    } while (page->lock != version);
    return true;
}
