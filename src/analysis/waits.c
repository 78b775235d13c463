#include "analysis/waits.h"

struct wait {
    int32_t pid, tid;
    uint32_t cpu;
    uint64_t since; /* 0 while the thread runs */
    bool is_preempted, has_exited;
    struct out sample; /* of the last switch; empty if there is none */
};

static struct wait *find_wait(const struct waits *waits, int32_t tid) {
    return map_get_pointer(&waits->by_tid, (uint32_t)tid);
}

static struct wait *need_wait(struct waits *waits, int32_t pid, int32_t tid) {
    struct wait *wait = find_wait(waits, tid);
    if (wait)
        return wait;
    wait = malloc(sizeof *wait);
    if (!wait || !map_put_pointer(&waits->by_tid, (uint32_t)tid, wait)) {
        free(wait);
        return NULL;
    }
    *wait = (struct wait){pid, tid, .sample = out_to_memory()};
    return wait;
}

static void free_wait(struct wait *wait) {
    out_free(&wait->sample);
    free(wait);
}

static void remove_wait(struct waits *waits, struct wait *wait) {
    map_remove(&waits->by_tid, (uint32_t)wait->tid);
    free_wait(wait);
}

static void announce_wait(struct waits *waits, struct wait *wait, uint64_t end) {
    if (!wait->since || end <= wait->since)
        return;
    perch_record stackless = {.type = PERF_RECORD_SAMPLE,
                              .misc = PERF_RECORD_MISC_USER,
                              .pid = wait->pid,
                              .tid = wait->tid,
                              .cpu = wait->cpu,
                              .sample = &(perch_record_sample){0}};
    perch_record *record = &stackless;
    if (wait->sample.size)
        decode_own(waits->decoder, (const uint8_t *)wait->sample.bytes, &record, NULL);
    record->misc &= ~PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    record->misc |= wait->is_preempted ? PERF_RECORD_MISC_SWITCH_OUT_PREEMPT : 0;
    record->time = end;
    record->sample->period = end - wait->since;
    announce(&waits->announcer, record);
    wait->since = end;
}

/* A wait that is still open here has lost its end, so its length cannot be known. */
static void drop_stale(struct wait *wait) {
    if (wait->since)
        wait->since = wait->sample.size = 0;
}

static bool keep_sample(struct waits *waits, const perch_record *record) {
    struct wait *wait = need_wait(waits, record->pid, record->tid);
    if (!wait)
        return false;
    wait->since = wait->sample.size = 0;
    out_bytes(&wait->sample, record->bytes, record->size);
    return wait->sample.status == 0;
}

static bool switch_out(struct waits *waits, const perch_record *record) {
    struct wait *wait = need_wait(waits, record->pid, record->tid);
    if (!wait)
        return false;
    drop_stale(wait);
    wait->since = record->time;
    wait->cpu = record->cpu;
    wait->is_preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    if (wait->has_exited && !wait->is_preempted)
        remove_wait(waits, wait);
    return true;
}

static void switch_in(struct waits *waits, const perch_record *record) {
    struct wait *wait = find_wait(waits, record->tid);
    if (!wait)
        return;
    announce_wait(waits, wait, record->time);
    wait->since = wait->sample.size = 0;
}

/* Events of a whole CPU see a thread leave it once more after its EXIT record, for good. */
static bool apply_exit(struct waits *waits, const perch_record *record) {
    struct wait *wait = need_wait(waits, record->pid, record->tid);
    if (wait && waits->follows_cpus)
        wait->has_exited = true;
    else if (wait)
        remove_wait(waits, wait);
    return wait;
}

bool waits_apply(struct waits *waits, const perch_record *record) {
    if (record->tid <= 0)
        return true; /* the idle task, or one that has already given up its number */
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        return record->event != waits->announcer.event || keep_sample(waits, record);
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
            return switch_out(waits, record);
        switch_in(waits, record);
        return true;
    case PERF_RECORD_FORK:
        if (find_wait(waits, record->tid))
            remove_wait(waits, find_wait(waits, record->tid));
        return true;
    case PERF_RECORD_EXIT:
        return apply_exit(waits, record);
    default:
        return true;
    }
}

bool waits_begin(struct waits *waits, int32_t pid, int32_t tid, uint64_t time) {
    struct wait *wait = need_wait(waits, pid, tid);
    if (wait)
        wait->since = time;
    return wait;
}

void waits_cut(struct waits *waits, uint64_t time) {
    size_t position = 0;
    for (struct wait *wait; (wait = map_next_pointer(&waits->by_tid, &position));)
        if (!wait->has_exited)
            announce_wait(waits, wait, time);
}

void waits_clear(struct waits *waits) {
    size_t position = 0;
    for (struct wait *wait; (wait = map_next_pointer(&waits->by_tid, &position));)
        free_wait(wait);
    map_free(&waits->by_tid);
}
