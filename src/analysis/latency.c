#include "analysis/latency.h"

static unsigned bucket_of(uint64_t duration) {
    return 63 - (unsigned)__builtin_clzll(duration | 1);
}

static uint64_t duration_of(const struct timed_call *call) {
    return call->end - call->start;
}

static void keep_if_slow(struct latency_row *row, const struct timed_call *call) {
    for (size_t i = LATENCY_SLOWEST; i--;) {
        if (row->slowest[i] && duration_of(row->slowest[i]) >= duration_of(call))
            return;
        if (i + 1 < LATENCY_SLOWEST)
            row->slowest[i + 1] = row->slowest[i];
        row->slowest[i] = call;
    }
}

static void count_call(struct latency_row *row, const struct calls *calls,
                       const struct timed_call *call) {
    row->outcomes[call->outcome]++;
    if (call->outcome != CALL_WHOLE)
        return;
    uint64_t duration = duration_of(call);
    row->errors += calls_failed(calls, call);
    row->total_ns += duration;
    row->max_ns = MAX(row->max_ns, duration);
    row->histogram[bucket_of(duration)]++;
    keep_if_slow(row, call);
}

/* The least duration that `percent` of them do not exceed. It is found a byte at a time, from the
 * highest, which takes a few passes where sorting would take twenty. */
static uint64_t percentile(const uint64_t *durations, size_t count, uint64_t max,
                           unsigned percent) {
    uint64_t below = ((uint64_t)count * percent + 99) / 100 - 1, found = 0;
    for (int shift = (int)(bucket_of(max) & ~7U); shift >= 0; shift -= 8) {
        size_t counts[256] = {0}, byte = 0;
        for (size_t i = 0; i < count; i++)
            if (durations[i] >> shift >> 8 == found)
                counts[durations[i] >> shift & 0xff]++;
        for (; counts[byte] <= below; byte++)
            below -= counts[byte];
        found = found << 8 | byte;
    }
    return found;
}

static bool find_percentiles(struct latency *latency, const struct calls *calls) {
    AUTO_FREE uint64_t *durations = calloc(calls->all.count + 1, sizeof *durations);
    AUTO_FREE size_t *ends = calloc(latency->rows.count + 1, sizeof *ends);
    if (!durations || !ends)
        return false;
    for (size_t i = 1; i < latency->rows.count; i++)
        ends[i] = ends[i - 1] + latency->rows.items[i - 1].outcomes[CALL_WHOLE];
    vec_each (call, &calls->all)
        if (call->outcome == CALL_WHOLE)
            durations[ends[call->callee]++] = duration_of(call);
    for (size_t i = 0; i < latency->rows.count; i++) {
        struct latency_row *row = &latency->rows.items[i];
        size_t count = row->outcomes[CALL_WHOLE];
        if (!count)
            continue;
        row->p50_ns = percentile(durations + ends[i] - count, count, row->max_ns, 50);
        row->p99_ns = percentile(durations + ends[i] - count, count, row->max_ns, 99);
    }
    return true;
}

static int compare_rows(const void *left, const void *right) {
    const struct latency_row *a = left, *b = right;
    if (a->total_ns != b->total_ns)
        return COMPARE(b->total_ns, a->total_ns);
    if (a->outcomes[CALL_WHOLE] != b->outcomes[CALL_WHOLE])
        return COMPARE(b->outcomes[CALL_WHOLE], a->outcomes[CALL_WHOLE]);
    return a->name != b->name ? strcmp(a->name, b->name)
                              : strcmp(a->binary ? a->binary : "", b->binary ? b->binary : "");
}

static bool is_empty(const struct latency_row *row) {
    for (size_t i = 0; i < CALL_OUTCOME_COUNT; i++)
        if (row->outcomes[i])
            return false;
    return true;
}

bool latency_build(struct latency *latency, const struct calls *calls) {
    vec_each (callee, &calls->callees)
        if (!vec_push(&latency->rows, (struct latency_row){callee->key.name, callee->key.binary}))
            return false;
    vec_each (call, &calls->all)
        count_call(&latency->rows.items[call->callee], calls, call);
    if (!find_percentiles(latency, calls))
        return false;
    size_t kept = 0;
    vec_each (row, &latency->rows)
        if (!is_empty(row))
            latency->rows.items[kept++] = *row;
    latency->rows.count = kept;
    vec_sort(&latency->rows, compare_rows);
    return true;
}

void latency_free(struct latency *latency) {
    vec_free(&latency->rows);
}
