/* Which thread each waits for, and the cycles in that. */
#include <linux/futex.h>
#include <stdio.h>

#include "base/file.h"
#include "stacks/still.h"

enum { MAX_STATUS_SIZE = 1 << 20, CONTENDED = 2 };

/* How glibc's pthread_mutex_t begins, on every architecture. */
struct mutex_start {
    uint32_t futex, count;
    int32_t owner;
};

/* A thread's number as its own process knows it, which differs in a container. */
static int32_t inner_tid(int32_t pid, int32_t tid) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/status", pid, tid);
    AUTO_OUT struct out content = out_to_memory();
    const char *text = file_read(path, MAX_STATUS_SIZE, &content) < 0 ? NULL : out_string(&content);
    const char *line = text ? strstr(text, "\nNSpid:") : NULL;
    const char *last = line ? memrchr(line, '\t', 1 + strcspn(line + 1, "\n")) : NULL;
    return last ? (int32_t)strtol(last, NULL, 10) : tid;
}

/* Leaves `tids` empty where the numbers are ours. */
static bool map_inner_tids(const struct still *still, struct map *tids) {
    if (inner_tid(still->pid, still->pid) == still->pid)
        return true;
    vec_each (thread, &still->threads)
        if (!map_put(tids, (uint32_t)inner_tid(still->pid, thread->tid), (uint32_t)thread->tid))
            return false;
    return true;
}

/* As the process numbers its threads, or 0. */
static int32_t read_owner(const struct still_thread *thread) {
    struct futex_call call = peek_futex(&thread->peek);
    struct mutex_start mutex;
    if (!thread->is_asleep || !call.address || thread->reason == WAIT_CONDITION)
        return 0;
    if (futex_joined_tid(call))
        return futex_joined_tid(call);
    if (peek_memory(thread->tid, call.address, &mutex, sizeof mutex) != sizeof mutex)
        return 0;
    if (futex_names_owner(call))
        return (int32_t)(mutex.futex & FUTEX_TID_MASK);
    return call.value == CONTENDED && mutex.futex == CONTENDED ? mutex.owner : 0;
}

/* Other locks wait in the same way, so a number counts only if it is one of the threads. */
static int32_t find_owner(const struct still *still, const struct map *inner_tids,
                          const struct still_thread *thread) {
    int32_t owner = read_owner(thread);
    if (inner_tids->count)
        owner = (int32_t)map_get(inner_tids, (uint32_t)owner);
    return still_find(still, owner) ? owner : 0;
}

static bool is_unchanged(const struct still *still, const struct map *inner_tids,
                         const struct still_thread *thread) {
    struct peek now;
    return peek_thread(still->pid, thread->tid, &now) > 0 && now.sp == thread->peek.sp &&
           now.arguments[0] == thread->peek.arguments[0] &&
           find_owner(still, inner_tids, thread) == thread->owner;
}

/* The threads were read one after the other, so a cycle counts only if it is still there. */
static void mark_cycle(struct still *still, const struct map *inner_tids,
                       struct still_thread *first) {
    struct still_thread *thread = first;
    do {
        if (!is_unchanged(still, inner_tids, thread))
            return;
    } while ((thread = still_find(still, thread->owner)) != first);
    still->deadlock_count++;
    for (; !thread->deadlock; thread = still_find(still, thread->owner))
        thread->deadlock = still->deadlock_count;
}

bool still_find_deadlocks(struct still *still) {
    CLEANUP(map_free) struct map inner_tids = {0};
    AUTO_FREE size_t *walks = calloc(still->threads.count + 1, sizeof *walks); /* by thread */
    if (!walks || !map_inner_tids(still, &inner_tids))
        return false;
    struct still_thread *threads = still->threads.items;
    vec_each (thread, &still->threads)
        thread->owner = find_owner(still, &inner_tids, thread);
    for (size_t walk = 1; walk <= still->threads.count; walk++) {
        struct still_thread *thread = &threads[walk - 1];
        for (; thread && !walks[thread - threads]; thread = still_find(still, thread->owner))
            walks[thread - threads] = walk;
        if (thread && walks[thread - threads] == walk)
            mark_cycle(still, &inner_tids, thread);
    }
    return true;
}
