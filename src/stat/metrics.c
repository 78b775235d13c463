#include "stat/metrics.h"

#include "base/text.h"

struct code {
    uint32_t type;
    uint64_t config;
};

#define HARDWARE(name)                                                                             \
    { PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name }
#define LOADS(cache, result)                                                                       \
    {                                                                                              \
        PERF_TYPE_HW_CACHE,                                                                        \
            PERCH_CACHE_CONFIG(PERF_COUNT_HW_CACHE_##cache, PERF_COUNT_HW_CACHE_OP_READ,           \
                               PERF_COUNT_HW_CACHE_RESULT_##result)                                \
    }

/* The units are those that scripts look for in perf's output. */
static const struct ratio {
    struct code above, below;
    bool is_percent;
    const char *unit;
} ratios[] = {
    {HARDWARE(INSTRUCTIONS), HARDWARE(CPU_CYCLES), false, "insn per cycle"},
    {HARDWARE(BRANCH_MISSES), HARDWARE(BRANCH_INSTRUCTIONS), true, "of all branches"},
    {HARDWARE(CACHE_MISSES), HARDWARE(CACHE_REFERENCES), true, "of all cache refs"},
    {HARDWARE(STALLED_CYCLES_FRONTEND), HARDWARE(CPU_CYCLES), true, "frontend cycles idle"},
    {HARDWARE(STALLED_CYCLES_BACKEND), HARDWARE(CPU_CYCLES), true, "backend cycles idle"},
    {LOADS(L1D, MISS), LOADS(L1D, ACCESS), true, "of all L1-dcache accesses"},
    {LOADS(L1I, MISS), LOADS(L1I, ACCESS), true, "of all L1-icache accesses"},
    {LOADS(LL, MISS), LOADS(LL, ACCESS), true, "of all LL-cache accesses"},
    {LOADS(DTLB, MISS), LOADS(DTLB, ACCESS), true, "of all dTLB cache accesses"},
    {LOADS(ITLB, MISS), LOADS(ITLB, ACCESS), true, "of all iTLB cache accesses"},
};

static bool has_code(const struct event_spec *event, struct code code) {
    return event->attr.type == code.type &&
           (event->attr.config & PERF_HW_EVENT_MASK) == code.config;
}

static bool in_same_cgroup(const struct sheet_column *a, const struct sheet_column *b) {
    return a->cgroup && b->cgroup ? text_equal(a->cgroup, b->cgroup) : a->cgroup == b->cgroup;
}

/* A ratio means something only if both counts cover the same privilege levels and cores. */
static bool covers_the_same(const struct event_spec *a, const struct event_spec *b) {
    const uint64_t levels = ATTR_EXCLUDE_USER | ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_HOST;
    return (a->attr.flags & levels) == (b->attr.flags & levels) && a->names_pmu == b->names_pmu &&
           a->pmu == b->pmu;
}

/* The value of the event with `code` beside a column, or of a clock if that is NULL. Else 0. */
static double find_beside(const struct sheet *sheet, const struct sheet_row *row,
                          const struct sheet_column *column, const struct code *code) {
    for (size_t i = 0; i < sheet->columns.count; i++) {
        const struct sheet_column *other = &sheet->columns.items[i];
        bool fits =
            code ? has_code(other->event, *code) && covers_the_same(other->event, column->event)
                 : counts_cpu_time(other->event);
        if (fits && in_same_cgroup(other, column) && row->cells[i].value.mean > 0)
            return row->cells[i].value.mean;
    }
    return 0;
}

static struct metric rate_of(double per_second) {
    static const char *const units[] = {"/sec", "K/sec", "M/sec", "G/sec"};
    size_t step = 0;
    for (; per_second >= 1000 && step + 1 < COUNT_OF(units); step++)
        per_second /= 1000;
    return (struct metric){units[step], per_second, 3};
}

struct metric metric_of(const struct sheet *sheet, const struct sheet_row *row, size_t index) {
    const struct sheet_column *column = &sheet->columns.items[index];
    const struct event_spec *event = column->event;
    double value = row->cells[index].value.mean;
    if (!cell_has_value(&row->cells[index]) || is_time_event(event) || event->unit)
        return (struct metric){0};
    if (counts_cpu_time(event))
        return (struct metric){"CPUs utilized", value / MAX(sheet->elapsed_ns.mean, 1), 3};

    for (const struct ratio *ratio = ratios; ratio < ratios + COUNT_OF(ratios); ratio++) {
        double below =
            has_code(event, ratio->above) ? find_beside(sheet, row, column, &ratio->below) : 0;
        if (below > 0)
            return (struct metric){ratio->unit, (ratio->is_percent ? 100 : 1) * value / below, 2,
                                   ratio->is_percent};
    }
    double clock_ns = find_beside(sheet, row, column, NULL);
    if (clock_ns <= 0)
        return (struct metric){0};
    if (has_code(event, (struct code)HARDWARE(CPU_CYCLES)))
        return (struct metric){"GHz", value / clock_ns, 3};
    return rate_of(value * NS_PER_SECOND / clock_ns);
}
