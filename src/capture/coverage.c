#include "capture/coverage.h"

#include "base/clock.h"

bool coverage_init(struct coverage *coverage, const struct setup *setup) {
    if (!setup->measures_coverage)
        return true;
    const struct attr *attr = &setup->counters->all.items[0].attr;
    coverage->counters = setup->counters;
    /* A period in cycles takes at most as many nanoseconds. */
    coverage->period_ns =
        attr->flags & ATTR_FREQ ? MAX(NS_PER_SECOND / attr->period, 1) : attr->period;
    coverage->counts_unsampled_modes =
        attr->type == PERF_TYPE_SOFTWARE && attr->flags & (ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_USER);
    coverage->is_paused = setup->starts_disabled;
    const struct places *places = &setup->counters->places;
    coverage->now.births = places->all.count / places->cpus.count;
    return vec_push(&coverage->marks, coverage->now);
}

void coverage_free(struct coverage *coverage) {
    map_free(&coverage->sampled_tids);
    vec_free(&coverage->marks);
}

bool coverage_count(struct coverage *coverage, const perch_record *record) {
    if (!coverage->counters)
        return true;
    if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES)
        coverage->now.lost += record->lost->count;
    if (record->type != PERF_RECORD_SAMPLE || !record->event ||
        coverage->counters->all.items[record->event->index].spec.index != 0)
        return true;
    coverage->now.periods += record->sample->fields & PERF_SAMPLE_PERIOD
                                 ? record->sample->period
                                 : record->event->attr.period;
    return !coverage->counts_unsampled_modes ||
           map_put(&coverage->sampled_tids, (uint32_t)record->tid, true);
}

/* Where all of the counted time can be sampled, the kernel's count says what was missed, and this
 * need only be a bound. Elsewhere it is the estimate: a thread that has had a sample ends, on
 * average, half a period after its last. */
static uint64_t longest_tail(const struct coverage *coverage, bool was_sampled) {
    if (!coverage->counts_unsampled_modes)
        return coverage->period_ns * coverage->counters->places.cpus.count;
    return was_sampled ? coverage->period_ns / 2 : coverage->period_ns;
}

/* How long the thread lived is no bound. At a switch between relatives the kernel may swap their
 * events, and then a thread takes its parent's unfinished period with it. */
void coverage_follow_task(struct coverage *coverage, const perch_record *record, bool is_excluded) {
    if (!coverage->counters)
        return;
    if (record->type == PERF_RECORD_FORK) {
        coverage->now.births += !!(coverage->counters->all.items[0].attr.flags & ATTR_INHERIT);
        return;
    }
    coverage->now.exits++;
    if (!is_excluded && !coverage->is_paused)
        coverage->now.tails_ns +=
            longest_tail(coverage, map_get(&coverage->sampled_tids, (uint32_t)record->tid));
    map_remove(&coverage->sampled_tids, (uint32_t)record->tid);
}

bool coverage_mark(struct coverage *coverage, const struct usage *usage) {
    if (!coverage->counters || usage->time <= coverage->now.usage.time)
        return true;
    coverage->now.usage = *usage;
    const struct coverage_mark *last = vec_last(&coverage->marks);
    if (coverage->marks.count > 1 &&
        (!coverage->spacing_ns || last->usage.time - last[-1].usage.time < coverage->spacing_ns))
        coverage->marks.count--;
    return vec_push(&coverage->marks, coverage->now);
}

void coverage_forget_before(struct coverage *coverage, uint64_t time) {
    struct coverage_mark *marks = coverage->marks.items;
    size_t old = 0;
    while (old + 1 < coverage->marks.count && marks[old + 1].usage.time <= time)
        old++;
    coverage->marks.count -= old;
    if (old)
        memmove(marks, marks + old, coverage->marks.count * sizeof *marks);
}

static uint64_t less(uint64_t whole, uint64_t part) {
    return whole - MIN(part, whole);
}

/* A virtual CPU that is kept waiting also counts time without samples. So no more is put down to
 * short threads than they can explain. */
struct cpu_time coverage_measure(const struct coverage *coverage) {
    if (!coverage->marks.count)
        return (struct cpu_time){0};
    const struct coverage_mark *start = coverage->marks.items, *end = vec_last(&coverage->marks);
    uint64_t count = less(end->usage.count, start->usage.count);
    if (!count)
        return (struct cpu_time){0};
    bool is_clock = coverage->counters->all.items[0].attr.type == PERF_TYPE_SOFTWARE;
    struct cpu_time time = {is_clock ? count
                                     : less(end->usage.running_ns, start->usage.running_ns)};
    double sampled = (double)MIN(end->periods - start->periods, count) / (double)count;
    time.sampled_ns = (uint64_t)(sampled * (double)time.used_ns);
    uint64_t unexplained =
        less(time.used_ns, time.sampled_ns + (end->lost - start->lost) * coverage->period_ns);
    uint64_t tails_ns = end->tails_ns - start->tails_ns;
    if (!coverage->counts_unsampled_modes)
        tails_ns += less(end->births, end->exits) * longest_tail(coverage, true);
    time.missed_ns = MIN(unexplained, tails_ns);
    time.missed_samples = time.missed_ns / coverage->period_ns;
    return time;
}
