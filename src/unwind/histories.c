#include "unwind/histories.h"

#include <stdatomic.h>

#include "base/map.h"
#include "base/pages.h"
#include "base/relay.h"

/* Threads share this many remembered frames, of about 40 bytes each, but each may have a few. */
enum { MAX_HISTORY = 1 << 18, MIN_THREAD_HISTORY = 1 << 10 };

enum { KNOWN_STACKS = 1 << 14, BATCH_CHANGES = 512, BATCH_FRAMES = 8192 };

/* A complete stack of a thread or, without frames, its end. */
struct change {
    uint64_t thread, hash;
    size_t frame_count;
};

struct change_batch {
    VEC(struct change) changes;
    VEC(struct unwind_frame) frames; /* of each in turn */
    char apart[CACHE_LINE];
};

struct histories {
    bool works_apart;
    atomic_bool has_failed;
    struct relay relay;
    struct change_batch batches[RELAY_BATCHES];

    /* These belong to whoever works on a batch. */
    struct map by_thread;
    uint64_t last_serial;
    uint64_t known_stacks[KNOWN_STACKS]; /* hashes of complete ones that a history has */
};

uint64_t hash_of_callers(const struct unwind_frame *frames, size_t count) {
    uint64_t ips = 0, sps = count;
    for (size_t i = 1; i < count; i++) {
        ips = hash_word(ips, frames[i].ip);
        sps = hash_word(sps, frames[i].sp);
    }
    return hash_word(hash_word(0, sps), ips);
}

static void drop_history(struct history *history) {
    if (history)
        history_free(history);
    free(history);
}

/* NULL when memory runs out. A history that has outgrown its share starts again. */
static struct history *history_of(struct histories *histories, uint64_t thread) {
    struct history *history = map_get_pointer(&histories->by_thread, thread);
    if (!history) {
        history = calloc(1, sizeof *history);
        if (!history || !map_put_pointer(&histories->by_thread, thread, history)) {
            free(history);
            return NULL;
        }
    }
    size_t share = MAX(MIN_THREAD_HISTORY, MAX_HISTORY / histories->by_thread.count);
    if (history->frames.count > share)
        history_clear(history, 2 * share);
    if (!history->frames.count)
        history->serial = ++histories->last_serial;
    return history;
}

/* Most stacks have callers that the history has been told of before. */
static bool add_stack(struct histories *histories, const struct change *stack,
                      const struct unwind_frame *frames) {
    struct history *history = history_of(histories, stack->thread);
    if (!history)
        return false;
    uint64_t hash = hash_word(hash_word(0, history->serial), stack->hash);
    uint64_t *known = &histories->known_stacks[hash % KNOWN_STACKS];
    if (*known == hash)
        return true;
    *known = hash;
    return history_add(history, frames, stack->frame_count, true);
}

static void apply(struct histories *histories, const struct change *change,
                  const struct unwind_frame *frames) {
    if (!change->frame_count) {
        drop_history(map_get_pointer(&histories->by_thread, change->thread));
        map_remove(&histories->by_thread, change->thread);
    } else if (!add_stack(histories, change, frames)) {
        histories->has_failed = true;
    }
}

static void apply_batch(void *context, size_t number) {
    struct histories *histories = context;
    struct change_batch *batch = &histories->batches[number];
    size_t at = 0;
    vec_each (change, &batch->changes) {
        apply(histories, change, change->frame_count ? &batch->frames.items[at] : NULL);
        at += change->frame_count;
    }
    batch->changes.count = batch->frames.count = 0;
}

struct histories *histories_new(void) {
    struct histories *histories = calloc_present(1, sizeof *histories);
    if (histories)
        relay_init(&histories->relay, apply_batch, histories, true);
    return histories;
}

void histories_free(struct histories *histories) {
    if (!histories)
        return;
    relay_free(&histories->relay);
    for (size_t i = 0; i < RELAY_BATCHES; i++) {
        vec_free(&histories->batches[i].changes);
        vec_free(&histories->batches[i].frames);
    }
    struct history *history;
    for (size_t at = 0; (history = map_next_pointer(&histories->by_thread, &at));)
        drop_history(history);
    map_free(&histories->by_thread);
    free(histories);
}

void histories_work_apart(struct histories *histories) {
    histories->works_apart = true;
}

/* Where stacks are often cut, no batch fills up, and so all is done here. */
static void catch_up(struct histories *histories) {
    if (!histories->works_apart)
        return;
    relay_wait(&histories->relay);
    apply_batch(histories, relay_batch(&histories->relay));
}

static bool put_off(struct histories *histories, const struct change *change,
                    const struct unwind_frame *frames) {
    struct change_batch *batch = &histories->batches[relay_batch(&histories->relay)];
    if (!vec_reserve(&batch->changes, batch->changes.count + 1) ||
        !vec_append(&batch->frames, frames, change->frame_count))
        return false;
    batch->changes.items[batch->changes.count++] = *change;
    if (batch->changes.count == BATCH_CHANGES || batch->frames.count >= BATCH_FRAMES)
        relay_pass(&histories->relay);
    return true;
}

static void make_change(struct histories *histories, struct change change,
                        const struct unwind_frame *frames) {
    if (histories->works_apart && put_off(histories, &change, frames))
        return;
    catch_up(histories);
    apply(histories, &change, frames);
}

bool histories_add_complete(struct histories *histories, uint64_t thread,
                            const struct unwind_frame *frames, size_t count, uint64_t hash) {
    make_change(histories, (struct change){thread, hash, count}, frames);
    return !histories->has_failed;
}

struct history *histories_get(struct histories *histories, uint64_t thread) {
    catch_up(histories);
    return histories->has_failed ? NULL : history_of(histories, thread);
}

void histories_forget(struct histories *histories, uint64_t thread) {
    make_change(histories, (struct change){thread}, NULL);
}
