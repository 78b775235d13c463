/* A ring tells of a loss only when it has room again. The loss began after the last record that
 * fitted, and a thread may have come from any other CPU in the meantime. */
#include "analysis/gaps.h"

#include "base/clock.h"
#include "records/abi.h"

enum { MAX_CPUS = 8192 };

/* What the recorder itself drops is from its last pass over the rings, which is much shorter. */
#define UNPLACED_REACH (250 * NS_PER_MS)

/* NULL when memory runs out. */
static inline struct gap *latest_on(struct gaps *gaps, const perch_record *record) {
    size_t cpu = record->known & PERF_SAMPLE_CPU ? record->cpu % MAX_CPUS : 0;
    while (gaps->latest.count <= cpu)
        if (!vec_push(&gaps->latest, (struct gap){0}))
            return NULL;
    return &gaps->latest.items[cpu];
}

static bool add_sample(struct gaps *gaps, const perch_record *record) {
    struct gap *latest = latest_on(gaps, record);
    if (!latest)
        return false;
    *latest = (struct gap){latest->end, record->time};
    uint64_t end = gaps->unplaced_at;
    gaps->unplaced_at = 0;
    return !end || vec_push(&gaps->all, (struct gap){end - MIN(end, UNPLACED_REACH), end + 1});
}

/* The sample that brings the news has its time taken first, so it is already counted as latest. */
static bool add_loss(struct gaps *gaps, const perch_record *record) {
    if (record->tid <= 0 || !(record->known & PERF_SAMPLE_CPU)) {
        gaps->has_unplaced = true;
        gaps->unplaced_at = record->time;
    }
    if (record->tid <= 0)
        return true;
    const struct gap *latest = latest_on(gaps, record);
    return latest && vec_push(&gaps->all, (struct gap){latest->start, record->time});
}

bool gaps_add(struct gaps *gaps, const perch_record *record) {
    switch (record->body ? record->type : 0) {
    case PERF_RECORD_SAMPLE:
        return add_sample(gaps, record);
    case PERF_RECORD_LOST:
        return add_loss(gaps, record);
    case PERF_RECORD_LOST_SAMPLES:
        gaps->has_unplaced |= record->lost->count && !(record->misc & MISC_LOST_TO_FILTER);
        return true;
    case PERF_RECORD_THROTTLE: /* without an id, it says that all events were switched off */
        return record->throttle->id ||
               vec_push(&gaps->all, (struct gap){record->time, record->time + 1});
    default:
        return true;
    }
}

static int compare_starts(const void *left, const void *right) {
    return COMPARE(((const struct gap *)left)->start, ((const struct gap *)right)->start);
}

bool gaps_finish(struct gaps *gaps) {
    /* A loss that was found only at the end is that of a ring which got no further record. */
    vec_each (latest, &gaps->latest)
        if (gaps->has_unplaced && !vec_push(&gaps->all, (struct gap){latest->end, latest->end + 1}))
            return false;
    vec_sort(&gaps->all, compare_starts);
    for (size_t i = 1; i < gaps->all.count; i++)
        gaps->all.items[i].end = MAX(gaps->all.items[i].end, gaps->all.items[i - 1].end);
    return true;
}

bool gaps_touch(const struct gaps *gaps, uint64_t start, uint64_t end) {
    size_t low = 0, high = gaps->all.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (gaps->all.items[middle].start < end)
            low = middle + 1;
        else
            high = middle;
    }
    return low && gaps->all.items[low - 1].end > start;
}

void gaps_free(struct gaps *gaps) {
    vec_free(&gaps->all);
    vec_free(&gaps->latest);
}
