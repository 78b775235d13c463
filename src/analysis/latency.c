#include "analysis/latency.h"

#include "base/pages.h"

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

/* The least duration that `percent` of the row's do not exceed. The histogram gives its highest
 * bit, and each pass the next few, which takes one or two passes where sorting would take twenty.
 */
static uint64_t percentile(const struct latency_row *row, const uint64_t *durations,
                           unsigned percent) {
    enum { BITS_PER_PASS = 11 };
    uint64_t count = row->outcomes[CALL_WHOLE], below = (count * percent + 99) / 100 - 1;
    unsigned unknown = 0;
    for (; row->histogram[unknown] <= below; unknown++)
        below -= row->histogram[unknown];
    uint64_t found = unknown > 0; /* the first bucket holds 0 as well as 1 */
    for (unknown = MAX(unknown, 1); unknown;) {
        unsigned bits = MIN(unknown, BITS_PER_PASS);
        size_t counts[1 << BITS_PER_PASS] = {0}, digit = 0;
        unknown -= bits;
        found <<= bits;
        for (size_t i = 0; i < count; i++)
            if ((durations[i] >> unknown) - found < 1u << bits)
                counts[(durations[i] >> unknown) - found]++;
        for (; counts[digit] <= below; digit++)
            below -= counts[digit];
        found += digit;
    }
    return found;
}

static bool find_percentiles(struct latency *latency, const struct calls *calls) {
    AUTO_FREE uint64_t *durations = calloc_present(calls->all.count + 1, sizeof *durations);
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
        row->p50_ns = percentile(row, durations + ends[i] - count, 50);
        row->p99_ns = percentile(row, durations + ends[i] - count, 99);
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
