#include "stat/metrics.h"

#include <strings.h>

#include "base/error.h"
#include "base/text.h"
#include "stat/topdown.h"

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

/* What -M takes. The names are perf's, where it has one. */
static const struct {
    const char *name, *events; /* no events for the top-down shares, which depend on the CPU */
} named_metrics[] = {
    {"IPC", "{cycles,instructions}"},
    {"insn_per_cycle", "{cycles,instructions}"},
    {"branch_miss_rate", "{branches,branch-misses}"},
    {"cache_miss_rate", "{cache-references,cache-misses}"},
    {"l1d_miss_rate", "{L1-dcache-loads,L1-dcache-load-misses}"},
    {"l1i_miss_rate", "{L1-icache-loads,L1-icache-load-misses}"},
    {"llc_miss_rate", "{LLC-loads,LLC-load-misses}"},
    {"dtlb_miss_rate", "{dTLB-loads,dTLB-load-misses}"},
    {"itlb_miss_rate", "{iTLB-loads,iTLB-load-misses}"},
    {"frontend_cycles_idle", "{cycles,stalled-cycles-frontend}"},
    {"backend_cycles_idle", "{cycles,stalled-cycles-backend}"},
    {"TopdownL1"},
};

static int add_metric(perch_events *events, struct span name, const perch_stat_options *options,
                      perch_error *error) {
    AUTO_OUT struct out known = out_to_memory();
    for (size_t i = 0; i < COUNT_OF(named_metrics); i++) {
        const char *candidate = named_metrics[i].name, *list = named_metrics[i].events;
        if (strlen(candidate) == name.length &&
            strncasecmp(candidate, name.start, name.length) == 0)
            return list ? perch_events_parse(events, list, error)
                        : topdown_add_events(events, options, error);
        out_format(&known, "%s%s", i ? ", " : "", candidate);
    }
    const char *names = out_string(&known);
    return names ? fail(error, PERCH_SYNTAX, "'%.*s' is not a metric; those are: %s",
                        (int)name.length, name.start, names)
                 : fail_memory(error);
}

int metrics_add_events(perch_events *events, const perch_stat_options *options,
                       perch_error *error) {
    const char *list = options->metrics;
    struct span name = {"", 0};
    text_next_item(&list, ',', &name);
    int status;
    do {
        status = add_metric(events, name, options, error);
    } while (status == 0 && text_next_item(&list, ',', &name));
    return status;
}

static bool has_code(const struct event_spec *event, struct code code) {
    return event->attr.type == code.type &&
           (event->attr.config & PERF_HW_EVENT_MASK) == code.config;
}

static bool in_same_cgroup(const struct sheet_column *a, const struct sheet_column *b) {
    return a->cgroup && b->cgroup ? text_equal(a->cgroup, b->cgroup) : a->cgroup == b->cgroup;
}

bool columns_cover_the_same(const struct sheet_column *a, const struct sheet_column *b) {
    const uint64_t levels = ATTR_EXCLUDE_USER | ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_HOST;
    const struct event_spec *one = a->event, *other = b->event;
    return in_same_cgroup(a, b) && (one->attr.flags & levels) == (other->attr.flags & levels) &&
           one->names_pmu == other->names_pmu && one->pmu == other->pmu;
}

/* The value of the event with `code` beside a column, or of a clock if that is NULL. Else 0. One of
 * the column's own group comes first, as it has counted over the same time. */
static double find_beside(const struct sheet *sheet, const struct sheet_row *row,
                          const struct sheet_column *column, const struct code *code) {
    double first = 0;
    for (size_t i = 0; i < sheet->columns.count; i++) {
        const struct sheet_column *other = &sheet->columns.items[i];
        bool fits = code ? has_code(other->event, *code) && columns_cover_the_same(other, column)
                         : attr_is_clock(&other->event->attr) && in_same_cgroup(other, column);
        double value = fits ? row->cells[i].value.mean : 0;
        if (value > 0 && other->event->leader == column->event->leader)
            return value;
        first = first > 0 ? first : value;
    }
    return first;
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
    if (attr_is_clock(&event->attr))
        return (struct metric){"CPUs utilized", value / MAX(sheet->elapsed_ns.mean, 1), 3};

    const struct metric share = topdown_share(sheet, row, index);
    if (share.unit)
        return share;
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
