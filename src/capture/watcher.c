#include "capture/watcher.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/threads.h"

enum {
    STACK_SIZE = 128 << 10,
    BACKLOG_LIMIT = 64 << 20, /* bytes that wait for a consumer that is behind */
    REST_PER_WORK = 9,        /* so it takes at most a tenth of a CPU */
    READING_TICK_MS = 5,
    STACK_TICK_MS = 2,
    BEST_PRIORITY = -20,
};

/* A thread to look at is its pid above these bits, by its tid. */
enum { HAS_SWITCHED = 1, HAS_SLEPT = 2, PID_SHIFT = 2 };

struct watcher {
    clockid_t clock;
    bool reads_sleepers, is_running;
    pthread_t thread;
    struct map noticed; /* the draining thread's own */
    atomic_bool was_refused;

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t changed;
    struct map due;
    sighting_list found;
    size_t found_size;
    bool is_stopping;
};

struct watcher *watcher_new(clockid_t clock, bool reads_sleepers) {
    struct watcher *watcher = malloc(sizeof *watcher);
    if (!watcher)
        return NULL;
    *watcher = (struct watcher){clock, reads_sleepers, .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t options;
    pthread_condattr_init(&options);
    pthread_condattr_setclock(&options, CLOCK_MONOTONIC);
    pthread_cond_init(&watcher->changed, &options);
    return watcher;
}

void watcher_free(struct watcher *watcher) {
    if (!watcher)
        return;
    pthread_mutex_lock(&watcher->lock);
    watcher->is_stopping = true;
    pthread_cond_signal(&watcher->changed);
    pthread_mutex_unlock(&watcher->lock);
    if (watcher->is_running)
        pthread_join(watcher->thread, NULL);
    vec_each (sighting, &watcher->found)
        free(*sighting);
    vec_free(&watcher->found);
    map_free(&watcher->noticed);
    map_free(&watcher->due);
    free(watcher);
}

uint64_t watcher_tick_ns(const struct watcher *watcher) {
    return (watcher->reads_sleepers ? STACK_TICK_MS : READING_TICK_MS) * NS_PER_MS;
}

/* Rings are read one after the other, so the last record of a thread need not be its latest.
 * Without memory a thread goes unseen, and its wait shows as one without a stack. */
void watcher_notice(struct watcher *watcher, const perch_record *record) {
    uint32_t tid = (uint32_t)record->tid;
    if (record->type == PERF_RECORD_EXIT)
        map_remove(&watcher->noticed, tid);
    if (record->type != PERF_RECORD_SWITCH || record->tid <= 0)
        return;
    bool sleeps = record->misc & PERF_RECORD_MISC_SWITCH_OUT &&
                  !(record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
    map_put(&watcher->noticed, tid,
            map_get(&watcher->noticed, tid) | (uint64_t)record->pid << PID_SHIFT | HAS_SWITCHED |
                (sleeps ? HAS_SLEPT : 0));
}

void watcher_end_pass(struct watcher *watcher) {
    if (!watcher->noticed.count)
        return;
    LOCKED(&watcher->lock);
    if (watcher->due.count)
        return; /* it is still busy, and gets these with the next ones */
    map_free(&watcher->due);
    watcher->due = watcher->noticed;
    watcher->noticed = (struct map){0};
    pthread_cond_signal(&watcher->changed);
}

static void read_sleeper(struct watcher *watcher, struct sighting *sighting) {
    int status = peek_thread(sighting->pid, sighting->tid, &sighting->peek);
    if (status == -EPERM || status == -EACCES)
        watcher->was_refused = true;
    if (status <= 0)
        return;
    sighting->is_asleep = true;
    sighting->stack_size =
        peek_memory(sighting->tid, sighting->peek.sp, sighting->stack, STACK_SIZE);
    sighting->reason = peek_reason(sighting->pid, sighting->tid, &sighting->peek);
}

static bool keep(struct watcher *watcher, struct sighting *sighting) {
    size_t size = sizeof *sighting + sighting->stack_size;
    LOCKED(&watcher->lock);
    if (watcher->found_size + size > BACKLOG_LIMIT || !vec_push(&watcher->found, sighting))
        return false;
    watcher->found_size += size;
    return true;
}

/* The consumer knows from the records whether the thread slept all the while. */
static void look(struct watcher *watcher, int32_t pid, int32_t tid, bool with_stack) {
    struct sighting *sighting = malloc(sizeof *sighting + (with_stack ? STACK_SIZE : 0));
    if (!sighting)
        return;
    *sighting = (struct sighting){pid, tid, clock_ns(watcher->clock)};
    if (with_stack)
        read_sleeper(watcher, sighting);
    sighting->ended = sighting->reading.began = clock_ns(watcher->clock);
    sighting->has_reading = peek_run_queue(pid, tid, &sighting->reading);
    sighting->reading.ended = clock_ns(watcher->clock);
    struct sighting *smaller = realloc(sighting, sizeof *sighting + sighting->stack_size);
    if (smaller)
        sighting = smaller;
    if (!keep(watcher, sighting))
        free(sighting);
}

void watcher_look_now(struct watcher *watcher, int32_t pid, int32_t tid) {
    look(watcher, pid, tid, true);
}

/* Returns false when it is time to stop. */
static bool wait_for_work(struct watcher *watcher, uint64_t rest_ns, struct map *threads) {
    uint64_t rested = clock_ns(CLOCK_MONOTONIC) + rest_ns;
    struct timespec until = {(time_t)(rested / NS_PER_SECOND), (long)(rested % NS_PER_SECOND)};
    LOCKED(&watcher->lock);
    while (!watcher->is_stopping && !watcher->due.count)
        pthread_cond_wait(&watcher->changed, &watcher->lock);
    while (!watcher->is_stopping && clock_ns(CLOCK_MONOTONIC) < rested)
        pthread_cond_timedwait(&watcher->changed, &watcher->lock, &until);
    *threads = watcher->due;
    watcher->due = (struct map){0};
    return !watcher->is_stopping;
}

static void *run(void *argument) {
    struct watcher *watcher = argument;
    setpriority(PRIO_PROCESS, (id_t)gettid(), BEST_PRIORITY);
    for (uint64_t rest = 0;;) {
        CLEANUP(map_free) struct map threads = {0};
        if (!wait_for_work(watcher, rest, &threads))
            return NULL;
        uint64_t before = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        for (size_t i = 0; i < threads.capacity; i++) {
            struct map_entry entry = threads.entries[i];
            if (entry.value)
                look(watcher, (int32_t)(entry.value >> PID_SHIFT), (int32_t)entry.key,
                     watcher->reads_sleepers && entry.value & HAS_SLEPT);
        }
        rest = (clock_ns(CLOCK_THREAD_CPUTIME_ID) - before) * REST_PER_WORK;
    }
}

int watcher_start(struct watcher *watcher, perch_error *error) {
    int status = thread_start(&watcher->thread, run, watcher);
    watcher->is_running = status == 0;
    return status < 0 ? fail_to_start_thread(status, error) : 0;
}

bool watcher_take(struct watcher *watcher, sighting_list *sightings) {
    LOCKED(&watcher->lock);
    if (!vec_append(sightings, watcher->found.items, watcher->found.count))
        return false;
    watcher->found.count = watcher->found_size = 0;
    return true;
}

bool watcher_was_refused(const struct watcher *watcher) {
    return watcher->was_refused;
}
