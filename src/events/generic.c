#include "events/generic.h"

#include <perch/events.h>
#include <stdio.h>
#include <strings.h>

#include "base/macros.h"
#include "base/text.h"
#include "records/abi.h"

#define HARDWARE(code) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##code
#define SOFTWARE(code) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##code

const struct generic_event generic_events[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "CPU cycles, at the current clock speed"},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS), "Instructions that were completed"},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES), "Accesses to the last-level cache"},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES), "Misses in the last-level cache"},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "Branches completed"},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES), "Branches that were predicted wrongly"},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES), "Cycles of the bus clock"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
     "Cycles spent waiting for instructions to be fetched and decoded"},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
     "Cycles spent waiting for data or an execution unit"},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "CPU cycles, at a constant clock speed"},

    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "Nanoseconds on a CPU, by that CPU's timer"},
    {"task-clock", NULL, SOFTWARE(TASK_CLOCK), "Nanoseconds on a CPU, by the task's clock"},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS), "Page faults of either kind"},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "Times that a task left its CPU"},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "Moves to another CPU"},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "Page faults served from memory"},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for storage"},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), "Unaligned accesses the kernel fixed"},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), "Instructions the kernel emulated"},
    {"dummy", NULL, SOFTWARE(DUMMY), "Counts nothing, but can carry other records"},
    {"bpf-output", NULL, SOFTWARE(BPF_OUTPUT), "Samples that a BPF program writes"},
    {"cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES), "Switches to a task of another cgroup"},

    /* The kernel counts nothing for these. `stat` fills them in. */
    {"duration_time", NULL, SOFTWARE(DUMMY), "For stat: nanoseconds on the wall clock"},
    {"user_time", NULL, SOFTWARE(DUMMY), "For stat: the command's nanoseconds in user space"},
    {"system_time", NULL, SOFTWARE(DUMMY), "For stat: the command's nanoseconds in the kernel"},
};

const size_t generic_event_count = COUNT_OF(generic_events);

enum { MAX_SPELLINGS = 5 };
enum { LOADS = 1, STORES = 2, PREFETCHES = 4, ALL_OPERATIONS = 7 };

/* One part of a cache event's name. Each table is in the order of the kernel's numbers. */
struct cache_word {
    const char *spellings[MAX_SPELLINGS];
    const char *meaning;
    unsigned operations;
};

static const struct cache_word caches[] = {
    {{"L1-dcache", "l1-d", "l1d", "L1-data"}, "level 1 data cache", ALL_OPERATIONS},
    {{"L1-icache", "l1-i", "l1i", "L1-instruction"}, "instruction cache", LOADS | PREFETCHES},
    {{"LLC", "L2"}, "last-level cache", ALL_OPERATIONS},
    {{"dTLB", "d-tlb", "Data-TLB"}, "data TLB", ALL_OPERATIONS},
    {{"iTLB", "i-tlb", "Instruction-TLB"}, "instruction TLB", LOADS},
    {{"branch", "branches", "bpu", "btb", "bpc"}, "branch predictor", LOADS},
    {{"node"}, "memory of the local NUMA node", ALL_OPERATIONS},
};

static const struct cache_word operations[] = {
    {{"load", "loads", "read"}, "Loads"},
    {{"store", "stores", "write"}, "Stores"},
    {{"prefetch", "prefetches", "speculative-read", "speculative-load"}, "Prefetches"},
};

static const struct cache_word results[] = {
    {{"refs", "Reference", "ops", "access"}, "reach"},
    {{"misses", "miss"}, "miss"},
};

/* Steps over a word and the dash after it, and returns its number, or -1. */
static int take_word(const char **name, const struct cache_word *words, size_t count) {
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < MAX_SPELLINGS && words[i].spellings[j]; j++) {
            size_t length = strlen(words[i].spellings[j]);
            if (strncasecmp(*name, words[i].spellings[j], length) != 0)
                continue;
            const char *rest = *name + length;
            if (!rest[0] || (rest[0] == '-' && rest[1])) {
                *name = rest[0] ? rest + 1 : rest;
                return (int)i;
            }
        }
    }
    return -1;
}

static bool find_cache_event(const char *name, uint64_t *config) {
    int cache = take_word(&name, caches, COUNT_OF(caches));
    if (cache < 0)
        return false;
    /* The other two words are optional, and come in either order. */
    int operation = take_word(&name, operations, COUNT_OF(operations));
    int result = take_word(&name, results, COUNT_OF(results));
    if (operation < 0)
        operation = take_word(&name, operations, COUNT_OF(operations));
    operation = MAX(operation, PERF_COUNT_HW_CACHE_OP_READ);
    result = MAX(result, PERF_COUNT_HW_CACHE_RESULT_ACCESS);
    *config = (uint64_t)PERCH_CACHE_CONFIG(cache, operation, result);
    return !*name && caches[cache].operations & 1U << operation;
}

static bool find_raw_event(const char *name, uint64_t *config) {
    if (*name != 'r')
        return false;
    const char *digits = name + (text_starts_with(name, "r0x") ? strlen("r0x") : 1);
    size_t count = strspn(digits, HEX_DIGITS "ABCDEF");
    *config = strtoull(digits, NULL, 16);
    return count > 0 && count <= 2 * sizeof *config && !digits[count];
}

bool generic_find(const char *name, uint32_t *type, uint64_t *config) {
    for (size_t i = 0; i < generic_event_count; i++) {
        const struct generic_event *event = &generic_events[i];
        if (text_equal(name, event->name) || (event->alias && text_equal(name, event->alias))) {
            *type = event->type;
            *config = event->config;
            return true;
        }
    }
    *type = PERF_TYPE_HW_CACHE;
    if (find_cache_event(name, config))
        return true;
    *type = PERF_TYPE_RAW;
    return find_raw_event(name, config);
}

bool cache_event_describe(uint64_t config, char name[CACHE_TEXT_SIZE],
                          char description[CACHE_TEXT_SIZE]) {
    uint64_t cache = config & 0xff, operation = config >> 8 & 0xff, result = config >> 16;
    if (cache >= COUNT_OF(caches) || operation >= COUNT_OF(operations) ||
        result >= COUNT_OF(results) || !(caches[cache].operations & 1U << operation))
        return false;
    bool misses = result == PERF_COUNT_HW_CACHE_RESULT_MISS;
    snprintf(name, CACHE_TEXT_SIZE, "%s-%s%s", caches[cache].spellings[0],
             operations[operation].spellings[misses ? 0 : 1], misses ? "-misses" : "");
    snprintf(description, CACHE_TEXT_SIZE, "%s that %s the %s", operations[operation].meaning,
             results[result].meaning, caches[cache].meaning);
    return true;
}
