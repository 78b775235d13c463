#include "stat/topdown.h"

#include "base/error.h"
#include "events/pmu.h"

enum { RETIRING, BAD_SPECULATION, FRONTEND_BOUND, BACKEND_BOUND, SHARE_COUNT };

/* perf's names. */
static const char *const units[SHARE_COUNT] = {"tma_retiring", "tma_bad_speculation",
                                               "tma_frontend_bound", "tma_backend_bound"};

/* Since Ice Lake and Tremont, each share has an event. */
static const char *const shares[SHARE_COUNT] = {"topdown-retiring", "topdown-bad-spec",
                                                "topdown-fe-bound", "topdown-be-bound"};

/* Older CPUs count the stages. The first four lend their lines to the shares. */
enum { RETIRED, ISSUED, FETCH_BUBBLES, TOTAL, RECOVERY_BUBBLES, STAGE_COUNT };
static const char *const stages[STAGE_COUNT] = {"topdown-slots-retired", "topdown-slots-issued",
                                                "topdown-fetch-bubbles", "topdown-total-slots",
                                                "topdown-recovery-bubbles"};

static bool has_all(const struct pmu *pmu, const char *const *names, size_t count) {
    struct alias alias;
    for (size_t i = 0; i < count; i++)
        if (!pmu_alias(pmu, names[i], &alias))
            return false;
    return true;
}

static void list_events(struct out *text, const struct pmu *pmu, const char *const *names,
                        size_t count) {
    for (size_t i = 0; i < count; i++)
        out_format(text, "%s%s/%s/", i ? "," : "", pmu->name, names[i]);
}

/* With two threads to a core, those CPUs count the slots of both. */
static bool counts_whole_cores(const struct pmu *pmu) {
    struct alias alias;
    return pmu_alias(pmu, stages[TOTAL], &alias) && strstr(alias.terms, "any=1");
}

static int add_for_pmu(perch_events *events, const struct pmu *pmu,
                       const perch_stat_options *options, perch_error *error) {
    AUTO_OUT struct out text = out_to_memory();
    if (has_all(pmu, shares, SHARE_COUNT)) {
        /* Where there is a counter of slots, the kernel takes the shares only as its followers. */
        out_char(&text, '{');
        if (has_all(pmu, (const char *[]){"slots"}, 1))
            out_format(&text, "%s/slots/,", pmu->name);
        list_events(&text, pmu, shares, SHARE_COUNT);
        out_char(&text, '}');
    } else if (has_all(pmu, stages, STAGE_COUNT)) {
        if (counts_whole_cores(pmu) &&
            (!options->all_cpus || options->cpus || options->cgroups || options->each_cgroup ||
             options->split == PERCH_SPLIT_BY_CPU))
            return fail(error, PERCH_UNSUPPORTED,
                        "this CPU counts top-down slots for both threads of a core together; "
                        "count all tasks on all CPUs, with -a or -a --per-core");
        /* As a group, five events would not fit four counters. */
        list_events(&text, pmu, stages, STAGE_COUNT);
    } else {
        return 0;
    }
    const char *list = out_string(&text);
    return list ? perch_events_parse(events, list, error) : fail_memory(error);
}

int topdown_add_events(perch_events *events, const perch_stat_options *options,
                       perch_error *error) {
    const struct pmu_set *pmus = events_pmus(events);
    if (!pmus)
        return fail_memory(error);
    size_t count_before = perch_events_count(events);
    int status = 0;
    for (size_t i = 0; status == 0 && i < pmus->count; i++)
        if (pmus->items[i].is_core && !pmus->items[i].is_off)
            status = add_for_pmu(events, &pmus->items[i], options, error);
    if (status == 0 && perch_events_count(events) == count_before)
        return fail(error, PERCH_UNSUPPORTED,
                    "this machine has no top-down events, which Intel's CPUs offer; the nearest "
                    "is -M frontend_cycles_idle,backend_cycles_idle");
    return status;
}

/* The position of the event among `names`, or `count`. */
static size_t find_name(const struct event_spec *event, const char *const *names, size_t count) {
    size_t i = 0;
    while (i < count && !strstr(event->name, names[i]))
        i++;
    return i;
}

/* Finds the count of each of `names` beside a column. Returns false if one is missing. */
static bool gather(const struct sheet *sheet, const struct sheet_row *row, size_t index,
                   const char *const *names, size_t count, double *counts) {
    unsigned found = 0;
    for (size_t i = 0; i < sheet->columns.count; i++) {
        const struct sheet_column *other = &sheet->columns.items[i];
        size_t at = find_name(other->event, names, count);
        if (at == count || !cell_has_value(&row->cells[i]) ||
            !columns_cover_the_same(other, &sheet->columns.items[index]))
            continue;
        counts[at] = row->cells[i].value.mean * other->event->scale;
        found |= 1U << at;
    }
    return found == (1U << count) - 1;
}

/* Counts that took turns on the hardware may disagree a little, so none is let below zero. */
static void slots_from_stages(const double *counts, double *slots) {
    slots[RETIRING] = counts[RETIRED];
    slots[BAD_SPECULATION] = MAX(counts[ISSUED] - counts[RETIRED] + counts[RECOVERY_BUBBLES], 0);
    slots[FRONTEND_BOUND] = counts[FETCH_BUBBLES];
    slots[BACKEND_BOUND] =
        MAX(counts[TOTAL] - slots[RETIRING] - slots[BAD_SPECULATION] - slots[FRONTEND_BOUND], 0);
}

struct metric topdown_share(const struct sheet *sheet, const struct sheet_row *row, size_t index) {
    const struct event_spec *event = sheet->columns.items[index].event;
    double slots[SHARE_COUNT] = {0}, counts[STAGE_COUNT] = {0}, total = 0;
    size_t share = find_name(event, shares, SHARE_COUNT);
    if (share < SHARE_COUNT) {
        if (!gather(sheet, row, index, shares, SHARE_COUNT, slots))
            return (struct metric){0};
    } else {
        share = find_name(event, stages, SHARE_COUNT);
        if (share == SHARE_COUNT || !gather(sheet, row, index, stages, STAGE_COUNT, counts))
            return (struct metric){0};
        slots_from_stages(counts, slots);
    }
    for (size_t i = 0; i < SHARE_COUNT; i++)
        total += slots[i];
    return total > 0 ? (struct metric){units[share], 100 * slots[share] / total, 2, true}
                     : (struct metric){0};
}
