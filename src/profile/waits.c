#include "profile/waits.h"

#include "base/text.h"
#include "profile/own_code.h"
#include "profile/transform.h"

/* A pool is woken to start and to end, and its threads may look around at times. One that is woken
 * more often takes part in the work, however little it runs. */
enum { MOST_IDLE_WAKEUPS = 2, MOST_IDLE_WAITS_PER_SECOND = 25 };

static const double MOST_IDLE_RUNNING = 0.01, LEAST_IDLE_WAITING = 0.95, WHOLE_RECORDING = 0.9;

struct thread_time {
    struct thread_key {
        uint32_t origin;
        int32_t tid;
    } key;
    uint64_t all, running, queued;
    uint64_t patient, patient_waits; /* for something to do */
    uint64_t longest;                /* of the waits that no lock or disk caused */
    uint64_t wakeups;                /* by other threads */
    bool is_idle;
};

struct idleness {
    TABLE(struct thread_time) threads;
    bool wants_idle;
};

static bool is_patient(enum wait_reason reason) {
    return reason == WAIT_CONDITION || reason == WAIT_POLL || reason == WAIT_CHILD ||
           reason == WAIT_SIGNAL;
}

static bool is_obstacle(enum wait_reason reason) {
    return reason == WAIT_LOCK || reason == WAIT_DISK || reason == WAIT_PAGE_FAULT ||
           reason == WAIT_STOPPED;
}

static void add_time(struct thread_time *thread, const struct context_key *context,
                     const struct profile_row *row) {
    enum wait_reason reason = context->wait;
    thread->all += row->weight;
    if (reason == WAIT_RUNNING) {
        thread->running += row->weight;
    } else if (is_wait_for_cpu(reason)) {
        thread->queued += row->weight;
    } else {
        thread->patient += is_patient(reason) ? row->weight : 0;
        thread->patient_waits += is_patient(reason) ? row->samples : 0;
        thread->wakeups += context->waker && context->waker[0] != '[' ? row->samples : 0;
        if (!is_obstacle(reason))
            thread->longest = MAX(thread->longest, row->weight / MAX(row->samples, 1));
    }
}

static bool reaches(uint64_t part, uint64_t whole, double share) {
    return (double)part >= share * (double)whole;
}

/* `span` is the time of the thread that was there the longest. */
static bool only_idled(const struct thread_time *thread, uint64_t span) {
    if (reaches(thread->running, thread->all, MOST_IDLE_RUNNING))
        return false;
    uint64_t most_waits =
        MOST_IDLE_WAKEUPS + 1 + thread->all / (NS_PER_SECOND / MOST_IDLE_WAITS_PER_SECOND);
    return reaches(thread->longest, span, WHOLE_RECORDING) ||
           (reaches(thread->patient, thread->all - thread->queued, LEAST_IDLE_WAITING) &&
            thread->patient && thread->wakeups <= MOST_IDLE_WAKEUPS &&
            thread->patient_waits <= most_waits);
}

static bool judge_threads(struct idleness *idleness, const struct profile *profile) {
    AUTO_FREE uint64_t *spans = calloc(profile->origins.count + 1, sizeof *spans);
    if (!spans)
        return false;
    vec_each (row, &profile->rows) {
        const struct context_key *context = profile_context_of(profile, row);
        struct thread_key key = {context->origin, context->tid};
        uint32_t id = table_intern(&idleness->threads, &key);
        if (id == NO_ID)
            return false;
        add_time(&idleness->threads.items[id], context, row);
        spans[key.origin] = MAX(spans[key.origin], idleness->threads.items[id].all);
    }
    vec_each (thread, &idleness->threads)
        thread->is_idle = only_idled(thread, spans[thread->key.origin]);
    return true;
}

/* In a series, a thread counts as idle if it was so in any file. */
static bool count_threads(const struct idleness *idleness, struct idle_threads *idle,
                          bool *has_active) {
    CLEANUP(map_free) struct map all = {0}, idlers CLEANUP(map_free) = {0};
    vec_each (thread, &idleness->threads) {
        *has_active |= !thread->is_idle;
        if (!map_put(thread->is_idle ? &idlers : &all, (uint32_t)thread->key.tid, true) ||
            !map_put(&all, (uint32_t)thread->key.tid, true))
            return false;
    }
    idle->count = *has_active ? idlers.count : 0;
    idle->of_count = all.count;
    return true;
}

static bool is_wanted_thread(void *context, struct context_key *key) {
    const struct idleness *idleness = context;
    struct thread_key thread = {key->origin, key->tid};
    uint32_t id = table_find(&idleness->threads, &thread);
    return id != NO_ID && idleness->threads.items[id].is_idle == idleness->wants_idle;
}

bool profile_set_idle_apart(struct profile *profile, struct idle_threads *idle) {
    struct idleness idleness = {.wants_idle = true};
    struct transform choice = {&idleness, .edit_context = is_wanted_thread};
    bool has_active = !text_equal(profile->events.items[0].unit, "nanoseconds");
    bool ok = has_active ||
              (judge_threads(&idleness, profile) && count_threads(&idleness, idle, &has_active));
    if (ok && idle->count) {
        ok = profile_merge(&idle->profile, profile, &choice);
        idleness.wants_idle = false;
        ok = ok && profile_transform(profile, &choice);
    }
    table_free(&idleness.threads);
    return ok;
}

/* How well a frame serves as the one that asked. */
static int merit_of(const struct frame_key *frame) {
    if (frame->flags & FRAME_MARK)
        return text_equal(frame->label, "[off-cpu]");
    if (frame->flags & FRAME_KERNEL)
        return 0;
    if (frame->flags & FRAME_OWN)
        return 4;
    return code_place_of(frame) == IN_PROGRAM && !text_equal(frame->label, "_start") ? 3 : 2;
}

/* The innermost of the best. `count` is not 0. */
static size_t find_asker(const struct profile *profile, const uint32_t *frames, size_t count) {
    size_t best = count - 1;
    for (size_t i = best; i--;)
        if (merit_of(&profile->frames.items[frames[i]].key) >
            merit_of(&profile->frames.items[frames[best]].key))
            best = i;
    return best;
}

/* A waker keeps the library function that it called, which says how it woke the other. */
static size_t length_of_waker(const struct profile *profile, const uint32_t *frames, size_t count) {
    size_t length = count ? find_asker(profile, frames, count) + 1 : 0;
    return length + (length < count && !(profile_flags_of(profile, frames[length]) & FRAME_KERNEL));
}

static bool is_waker_mark(const struct frame_key *frame) {
    return frame->flags & FRAME_MARK && text_equal(frame->label, WOKEN_BY_MARK);
}

static bool end_at_asker(void *shows_wakers, struct profile *profile, frame_list *stack) {
    uint32_t *frames = stack->items;
    size_t own = 1;
    while (own < stack->count && !is_waker_mark(&profile->frames.items[frames[own]].key))
        own++;
    size_t length = find_asker(profile, frames, own);
    uint32_t asker = frames[length];
    if (*(bool *)shows_wakers) {
        size_t start = MIN(own + 1, stack->count);
        length = length_of_waker(profile, frames + start, stack->count - start);
        memmove(frames, frames + start, length * sizeof *frames);
    }
    frames[length] = asker;
    stack->count = length + 1;
    return true;
}

bool profile_blame_waits(struct profile *profile, bool shows_wakers) {
    return profile_mark_own_code(profile) &&
           profile_transform(profile,
                             &(struct transform){&shows_wakers, .edit_stack = end_at_asker});
}

static bool is_chosen(void *context, struct context_key *key) {
    enum wait_choice choice = *(enum wait_choice *)context;
    return key->wait != WAIT_RUNNING && (choice == ALL_WAITS || !is_wait_for_cpu(key->wait)) &&
           (choice != FUTEX_SLEEPS || key->lock);
}

bool profile_choose_waits(struct profile *profile, enum wait_choice choice) {
    return profile_transform(profile, &(struct transform){&choice, .edit_context = is_chosen});
}

bool profile_has_waits(const struct profile *profile) {
    vec_each (context, &profile->contexts)
        if (context->key.wait != WAIT_RUNNING)
            return true;
    return false;
}
