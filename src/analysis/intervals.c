/* At a frequency, the kernel starts any event but a clock with a period of 1, and adapts it over
 * the first samples of each thread on each CPU. Those come within microseconds of each other. */
#include "analysis/intervals.h"

enum {
    ASSUMED_INTERVAL = 1000000,
    SLOWEST_CYCLE_NS = 10, /* no core runs below 100 MHz */
};

static bool adapts_its_period(const perch_event *event) {
    return event->attr.flags & ATTR_FREQ && event->attr.period && !is_clock_event(event) &&
           !is_off_cpu_event(event);
}

uint64_t usual_interval(const perch_record *record) {
    if (is_clock_event(record->event) || is_off_cpu_event(record->event))
        return record->sample->period;
    return adapts_its_period(record->event) ? NS_PER_SECOND / record->event->attr.period
                                            : ASSUMED_INTERVAL;
}

static bool counts_every_cycle(const struct attr *attr) {
    return attr->type == PERF_TYPE_HARDWARE && (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES &&
           !(attr->flags & (ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_USER));
}

bool intervals_measure(struct intervals *intervals, const perch_record *record,
                       uint64_t *interval) {
    *interval = usual_interval(record);
    if (!adapts_its_period(record->event))
        return true;
    /* Each CPU has an idle task, and all have the number 0. */
    uint64_t thread = record->tid ? (uint32_t)record->tid : (record->cpu + UINT64_C(1)) << 32;
    uint64_t last = map_get(&intervals->last_times, thread);
    /* Samples that are on time vary around the interval, and must not all be rounded down. */
    if (last && record->time - last < *interval / 2)
        *interval = record->time - last;
    bool has_period = record->sample->fields & PERF_SAMPLE_PERIOD;
    if (has_period && (!last || counts_every_cycle(&record->event->attr)) &&
        record->sample->period < *interval / SLOWEST_CYCLE_NS)
        *interval = record->sample->period * SLOWEST_CYCLE_NS;
    return !record->time || map_put(&intervals->last_times, thread, record->time);
}

void intervals_free(struct intervals *intervals) {
    map_free(&intervals->last_times);
}
