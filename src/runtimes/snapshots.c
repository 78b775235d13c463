/* Reading an interpreter at once, judging whether that was in time, and keeping the result until
 * the sample comes by. */
#include <linux/perf_event.h>
#include <stdio.h>

#include "base/file.h"
#include "runtimes/private.h"
#include "runtimes/visit.h"

enum {
    /* A reader that took the CPU from the sampled thread begins well within this. One that had to
     * wait for its turn comes after a tick of the scheduler. */
    PROMPT_NS = 100000,
    LEAST_COMPARED = 1024,
    MOST_COMPARED = 4096,
    MAX_WAITING = 1 << 17,
    MAX_STATUS_SIZE = 1 << 20,
};

int32_t innermost_id(int32_t pid, int32_t tid) {
    char path[sizeof "/proc/-2147483648/task/-2147483648/status"];
    snprintf(path, sizeof path, "/proc/%d/task/%d/status", pid, tid);
    AUTO_OUT struct out content = out_to_memory();
    const char *status = file_read(path, MAX_STATUS_SIZE, &content) ? NULL : out_string(&content);
    const char *line = status ? strstr(status, "\nNSpid:") : NULL;
    const char *last = line ? memrchr(line, '\t', strcspn(line + 1, "\n") + 1) : NULL;
    return last ? (int32_t)strtol(last, NULL, 10) : tid;
}

static int32_t inner_tid(struct target *target, int32_t tid) {
    if (!target->has_inner_tids)
        return tid;
    int32_t inner = (int32_t)map_get(&target->inner_tids, (uint32_t)tid);
    if (inner)
        return inner;
    if (target->inner_tids.count >= MAX_REMEMBERED)
        map_free(&target->inner_tids);
    inner = innermost_id(target->pid, tid);
    if (inner > 0)
        map_put(&target->inner_tids, (uint32_t)tid, (uint32_t)inner);
    return inner;
}

static bool equals_copy(const struct visit *visit, uint64_t address, size_t size) {
    struct cursor copy = visit_stack(visit, address);
    const uint8_t *then = cursor_bytes(&copy, size);
    uint8_t now[MOST_COMPARED];
    return size && then && !copy.failed && memory_copy(visit->memory, address, now, size) &&
           memcmp(now, then, size) == 0;
}

/* Whether the interpreter still waits for the same native call. Its frame is then as it was, and so
 * are those below it that have saved its registers. */
static bool is_in_same_call(const struct visit *visit, const struct snapshot *snapshot) {
    enum { BELOW = 384, ABOVE = 128 };
    return snapshot->count && equals_copy(visit, snapshot->items[0].anchor - BELOW, BELOW + ABOVE);
}

/* A thread that has run on leaves traces in its innermost frames, up to the interpreter's own. */
static bool stack_is_unchanged(const struct visit *visit, const struct snapshot *snapshot) {
    uint64_t sp = visit_register(visit, REGISTER_SP);
    uint64_t anchor = snapshot->count ? MAX(snapshot->items[0].anchor, sp) : sp;
    size_t size = MIN(anchor - sp, MOST_COMPARED - LEAST_COMPARED) + LEAST_COMPARED;
    return equals_copy(visit, sp, MIN(size, visit->sample->stack_size));
}

static uint64_t key_of(const perch_record *record) {
    return hash_word(record->time, (uint64_t)record->tid << 32);
}

static void keep(struct runtimes *runtimes, const perch_record *record,
                 const struct snapshot *snapshot) {
    size_t size = snapshot->count * sizeof *snapshot->items;
    struct kept_snapshot *kept = malloc(sizeof *kept + size);
    if (!kept)
        return;
    *kept = (struct kept_snapshot){record->time, {kept->frames, snapshot->count}};
    if (size)
        memcpy(kept->frames, snapshot->items, size);
    LOCKED(&runtimes->snapshots_lock);
    if (runtimes->snapshots.count >= MAX_WAITING || map_get(&runtimes->snapshots, key_of(record)) ||
        !map_put_pointer(&runtimes->snapshots, key_of(record), kept))
        free(kept);
}

/* A thread that has run on was still in the same place, if the sample vouches for its innermost
 * frame and that has the callers which it had at the last read that was in time. */
static bool is_of_sample(struct runtimes *runtimes, int32_t tid, bool is_in_time,
                         struct snapshot *snapshot) {
    if (!snapshot->count)
        return is_in_time;
    size_t size = (snapshot->count - 1) * sizeof *snapshot->items;
    uint64_t callers = hash_bytes(snapshot->items + 1, size) | 1;
    LOCKED(&runtimes->snapshots_lock);
    if (runtimes->last_callers.count >= MAX_REMEMBERED)
        map_free(&runtimes->last_callers);
    if (is_in_time) {
        map_put(&runtimes->last_callers, (uint32_t)tid, callers);
        return true;
    }
    snapshot->items[0].ip = snapshot->sampled_ip;
    return snapshot->sampled_ip && map_get(&runtimes->last_callers, (uint32_t)tid) == callers;
}

static bool snap(struct target *target, struct visit *visit, int32_t tid,
                 struct snapshot *snapshot) {
    LOCKED(&target->snap_lock);
    visit->tid = inner_tid(target, tid);
    visit->memory->pid = tid;
    memory_renew_ahead(visit->memory);
    if (target->runtime->snap(target->state, visit, snapshot))
        return true;
    map_remove(&target->inner_tids, (uint32_t)tid); /* the id may have passed to another thread */
    return false;
}

void runtimes_snap(struct runtimes *runtimes, struct memory *memory, const perch_record *record,
                   uint64_t delay_ns) {
    struct visit visit = {memory, runtimes->names, record->sample, .is_late = delay_ns > PROMPT_NS};
    AUTO_VEC struct snapshot snapshot = {0};
    pthread_rwlock_rdlock(&runtimes->targets_lock);
    struct target *target = map_get_pointer(&runtimes->targets, (uint32_t)record->pid);
    bool is_read = target && target->runtime->snap && snap(target, &visit, record->tid, &snapshot);
    pthread_rwlock_unlock(&runtimes->targets_lock);

    /* The kernel finishes a system call before it gives way, and may put the result on the stack.
     */
    bool in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    bool is_in_time = is_read && !snapshot.has_moved &&
                      ((in_kernel && !visit.is_late) || stack_is_unchanged(&visit, &snapshot));
    if (is_read && !is_in_time && !snapshot.sampled_ip && is_in_same_call(&visit, &snapshot))
        snapshot.sampled_ip = snapshot.items[0].ip;
    if (is_read && is_of_sample(runtimes, record->tid, is_in_time, &snapshot))
        keep(runtimes, record, &snapshot);
}

static struct kept_snapshot *take(struct map *map, uint64_t key) {
    struct kept_snapshot *kept = map_get_pointer(map, key);
    map_remove(map, key);
    return kept;
}

void snapshots_claim(struct runtimes *runtimes, const perch_record *record, bool is_wait) {
    LOCKED(&runtimes->snapshots_lock);
    struct kept_snapshot *kept = take(&runtimes->snapshots, key_of(record));
    if (!is_wait) {
        free(runtimes->current);
        runtimes->current = kept;
        return;
    }
    snapshots_end_thread(runtimes, record->tid);
    if (kept && !map_put_pointer(&runtimes->waits, (uint32_t)record->tid, kept))
        free(kept);
}

const struct snapshot *snapshots_find(struct runtimes *runtimes, int32_t tid, bool is_wait) {
    const struct kept_snapshot *kept =
        is_wait ? map_get_pointer(&runtimes->waits, (uint32_t)tid) : runtimes->current;
    return kept ? &kept->snapshot : NULL;
}

void snapshots_end_thread(struct runtimes *runtimes, int32_t tid) {
    free(take(&runtimes->waits, (uint32_t)tid));
}

void snapshots_drop_before(struct runtimes *runtimes, uint64_t time) {
    LOCKED(&runtimes->snapshots_lock);
    struct map *all = &runtimes->snapshots;
    /* Removing may move another entry into the place, which the next call then finds. */
    for (size_t i = 0; all->count && i < all->capacity; i++) {
        const struct kept_snapshot *kept = (void *)(uintptr_t)all->entries[i].value;
        if (kept && kept->time < time)
            free(take(all, all->entries[i].key));
    }
    if (!all->count)
        map_free(all);
}

static void free_all(struct map *map) {
    size_t position = 0;
    for (struct kept_snapshot *kept; (kept = map_next_pointer(map, &position));)
        free(kept);
    map_free(map);
}

void snapshots_free(struct runtimes *runtimes) {
    free_all(&runtimes->snapshots);
    free_all(&runtimes->waits);
    map_free(&runtimes->last_callers);
    free(runtimes->current);
}
