#include "records/deferred.h"

#include "base/error.h"
#include "records/owned.h"

/* A thread may stay in the kernel for good, and must not make everything behind it pile up. */
enum { HELD_BYTES_LIMIT = 64 << 20 };

/* Records are numbered from 1 in their order of arrival. */
struct held_record {
    perch_record *record;
    bool waits;
    uint64_t earlier; /* the number of the thread's previous waiting sample, or 0 */
};

static bool has_cookie(const perch_record *record) {
    if (record->type != PERF_RECORD_SAMPLE)
        return false;
    const perch_record_sample *sample = record->sample;
    return sample->chain_count >= 2 &&
           sample->chain[sample->chain_count - 2] == CONTEXT_USER_DEFERRED;
}

static size_t held_size(const perch_record *record) {
    return sizeof(struct owned_record) + record->size + record->payload_size;
}

/* NULL for 0, and for one that has left the queue. */
static struct held_record *find_held(struct deferred *deferred, uint64_t number) {
    return number > deferred->dropped + deferred->next
               ? &deferred->queue.items[number - deferred->dropped - 1]
               : NULL;
}

static void give_up(struct held_record *held) {
    if (!held->waits)
        return;
    held->waits = false;
    held->record->sample->chain_count -= 2;
    held->record->misc = misc_with_stack_state(held->record->misc, PERCH_STACK_CUT);
}

static bool join(struct held_record *held, const perch_record_deferred *user) {
    const perch_record_sample *sample = held->record->sample;
    if (!held->waits || sample->chain[sample->chain_count - 1] != user->cookie)
        return true;
    held->waits = !record_set_user_chain(owner_of(held->record), sample->chain_count - 2,
                                         user->chain, user->chain_count);
    return !held->waits;
}

/* `record` shows that its thread has left the kernel, so no other chain is to come. Without thread
 * ids all samples are in one list, and those with other cookies wait on. */
static bool settle_thread(struct deferred *deferred, const perch_record *record) {
    bool has_chain = record->type == PERCH_RECORD_CALLCHAIN_DEFERRED;
    bool knows_thread = record->known & PERF_SAMPLE_TID;
    uint64_t newest = map_get(&deferred->by_thread, (uint32_t)record->tid);
    for (struct held_record *held = find_held(deferred, newest); held;
         held = find_held(deferred, held->earlier)) {
        if (has_chain && !join(held, record->deferred))
            return false;
        if (knows_thread)
            give_up(held);
    }
    if (newest && knows_thread)
        map_remove(&deferred->by_thread, (uint32_t)record->tid);
    return true;
}

static int hold(struct deferred *deferred, const perch_record *record, perch_error *error) {
    struct held_record held = {.waits = has_cookie(record)};
    int status = perch_record_copy(record, &held.record, error);
    if (status < 0)
        return status;
    held.earlier = map_get(&deferred->by_thread, (uint32_t)record->tid);
    if (!vec_push(&deferred->queue, held)) {
        perch_record_free(held.record);
        return fail_memory(error);
    }
    deferred->bytes += held_size(held.record);
    uint64_t number = deferred->dropped + deferred->queue.count;
    if (held.waits && !map_put(&deferred->by_thread, (uint32_t)record->tid, number))
        return fail_memory(error);
    return 1;
}

int deferred_offer(struct deferred *deferred, const perch_record *record, perch_error *error) {
    if (record->type == PERCH_RECORD_CALLCHAIN_DEFERRED)
        return settle_thread(deferred, record) ? 1 : fail_memory(error);
    if (record->type == PERF_RECORD_EXIT)
        settle_thread(deferred, record);
    bool is_behind_others = deferred->next < deferred->queue.count;
    return is_behind_others || has_cookie(record) ? hold(deferred, record, error) : 0;
}

static void drop_delivered(struct deferred *deferred) {
    struct held_record *items = deferred->queue.items;
    deferred->queue.count -= deferred->next;
    memmove(items, items + deferred->next, deferred->queue.count * sizeof *items);
    deferred->dropped += deferred->next;
    deferred->next = 0;
}

const perch_record *deferred_next(struct deferred *deferred) {
    if (deferred->next == deferred->queue.count)
        return NULL;
    struct held_record *held = &deferred->queue.items[deferred->next];
    if (held->waits && deferred->bytes <= HELD_BYTES_LIMIT)
        return NULL;
    give_up(held);
    perch_record_free(deferred->lent);
    deferred->lent = held->record;
    deferred->bytes -= held_size(held->record);
    if (++deferred->next > deferred->queue.count / 2)
        drop_delivered(deferred);
    return deferred->lent;
}

void deferred_give_up_before(struct deferred *deferred, uint64_t time) {
    for (size_t i = deferred->next; i < deferred->queue.count; i++)
        if (deferred->queue.items[i].record->time <= time)
            give_up(&deferred->queue.items[i]);
}

void deferred_free(struct deferred *deferred) {
    for (size_t i = deferred->next; i < deferred->queue.count; i++)
        perch_record_free(deferred->queue.items[i].record);
    perch_record_free(deferred->lent);
    vec_free(&deferred->queue);
    map_free(&deferred->by_thread);
}
