#include "capture/feed.h"

#include <errno.h>

#include "base/clock.h"
#include "base/error.h"
#include "capture/census.h"
#include "capture/traces.h"
#include "records/codec.h"

/* A thread that sleeps in the kernel keeps its deferred chain, and all later records, waiting. */
#define DEFERRAL_LIMIT (250 * NS_PER_MS)

int feed_init(struct feed *feed, struct drain *drain, const perch_capture_options *options,
              perch_error *error) {
    const struct setup *setup = drain->setup;
    perch_event *const *events = drain->events->all.items;
    feed->drain = drain;
    feed->ledger.ignores_maps = true;
    feed->made = out_to_memory();
    feed->announcer = (struct announcer){events[0], &feed->made};
    feed->decoder = decoder_new(drain->events, HOST_BIG_ENDIAN);
    feed->waits = (struct waits){
        .announcer = {options->off_cpu ? events[setup->off_cpu_at] : NULL, &feed->made},
        .decoder = decoder_new(drain->events, HOST_BIG_ENDIAN),
        .follows_cpus = setup->counters->places.kind == OF_ALL_TASKS,
    };
    if (!feed->decoder || !feed->waits.decoder)
        return fail_memory(error);
    return sieve_init(&feed->sieve, setup, options, error);
}

void feed_free(struct feed *feed) {
    if (!feed->drain)
        return;
    queue_recycle(feed->drain->queue, feed->batch);
    queue_recycle(feed->drain->queue, feed->previous);
    decoder_free(feed->decoder);
    decoder_free(feed->waits.decoder);
    sieve_free(&feed->sieve);
    ledger_free(&feed->ledger);
    waits_clear(&feed->waits);
    order_free(&feed->order);
    deferred_free(&feed->deferred);
    out_free(&feed->made);
}

/* A thread that sleeps already has no switch to begin its wait, and may never have one. */
static bool begin_wait_if_asleep(struct feed *feed, int32_t pid, int32_t tid, uint64_t time) {
    char state = task_state(tid);
    return (state != 'S' && state != 'D' && state != 'T') ||
           waits_begin(&feed->waits, pid, tid, time);
}

static bool find_sleepers(struct feed *feed, uint64_t time) {
    const struct places *places = &feed->drain->setup->counters->places;
    for (size_t i = 0; i < places->all.count; i += places->cpus.count)
        if (!begin_wait_if_asleep(feed, places->all.items[i].pid, places->all.items[i].tid, time))
            return false;
    return true;
}

/* By the time that sampling is enabled, the target may have new threads. */
static bool find_later_sleepers(struct feed *feed) {
    size_t position = 0;
    for (int32_t pid, tid; ledger_next_thread(&feed->ledger, &position, &pid, &tid);)
        if (!begin_wait_if_asleep(feed, pid, tid, feed->time))
            return false;
    return true;
}

int feed_take_census(struct feed *feed, uint64_t enabled_at, perch_error *error) {
    const struct setup *setup = feed->drain->setup;
    const struct places *places = &setup->counters->places;
    bool sees_kernel = false, wants_data_maps = false;
    vec_each (counter, &setup->counters->all) {
        sees_kernel |= !(counter->attr.flags & ATTR_EXCLUDE_KERNEL);
        wants_data_maps |= (counter->attr.flags & ATTR_MMAP_DATA) != 0;
    }
    bool wants_sleepers =
        feed->waits.announcer.event && places->kind == OF_RUNNING_TASKS && !setup->starts_disabled;
    if (wants_sleepers && !find_sleepers(feed, enabled_at))
        return fail_memory(error);
    traces_announce(&feed->announcer, &setup->rings);
    census_of_cgroups(&feed->announcer);
    if (sees_kernel)
        census_of_kernel(&feed->announcer);
    if (!setup->starts_at_exec && !census_of_tasks(&feed->announcer, places, wants_data_maps))
        return fail_memory(error);
    return 0;
}

static bool add_to_order(struct feed *feed, const struct out *records) {
    for (size_t at = 0; at < records->size;) {
        const uint8_t *bytes = (const uint8_t *)records->bytes + at;
        size_t size = record_size_at(bytes);
        uint64_t time;
        if (!record_peek_time(feed->decoder, bytes, size, &time))
            time = 0;
        if (!order_add(&feed->order, time, bytes, 0))
            return false;
        at += size + record_payload_size(bytes, size, HOST_BIG_ENDIAN);
    }
    return true;
}

static int open_batch(struct feed *feed, perch_error *error) {
    struct drain *drain = feed->drain;
    if (feed->marks & MARK_END) {
        if (drain->status < 0 && error)
            *error = drain->error;
        return drain->status;
    }
    if (feed->marks & MARK_WANTS_ANSWER)
        channel_answer(drain->channel);
    feed->marks = 0;
    struct batch *batch = queue_pop(drain->queue);
    if (!batch)
        return -EAGAIN;
    queue_recycle(drain->queue, feed->previous);
    feed->previous = feed->batch;
    feed->batch = batch;
    if (!add_to_order(feed, &batch->records))
        return fail_memory(error);
    if (batch->marks & MARK_END)
        order_release(&feed->order, UINT64_MAX);
    else
        order_end_round(&feed->order);
    feed->phase = IN_BATCH;
    return 1;
}

static void begin_closing(struct feed *feed) {
    bool is_last = feed->batch->marks & MARK_END;
    const struct batch *released = is_last ? feed->batch : feed->previous;
    if (released)
        feed->time = MAX(feed->time, released->time);
    if (is_last)
        deferred_give_up(&feed->deferred);
    else
        deferred_give_up_before(&feed->deferred, feed->time - MIN(feed->time, DEFERRAL_LIMIT));
    feed->phase = CLOSING_BATCH;
}

static bool finish_closing(struct feed *feed) {
    feed->marks = feed->batch->marks;
    if (feed->marks)
        waits_cut(&feed->waits, feed->time);
    if (feed->marks & MARK_DISABLED)
        waits_clear(&feed->waits);
    announce(&feed->announcer, &(perch_record){.type = PERCH_RECORD_FINISHED_ROUND});
    feed->phase = BETWEEN_BATCHES;
    return !(feed->marks & MARK_ENABLING) || feed->waits.follows_cpus || find_later_sleepers(feed);
}

/* Moves on when the batch's released records are used up. Returns 1 if more may be ready. */
static int change_phase(struct feed *feed, perch_error *error) {
    if (feed->phase == BETWEEN_BATCHES)
        return open_batch(feed, error);
    if (feed->phase == IN_BATCH)
        begin_closing(feed);
    else if (!finish_closing(feed))
        return fail_memory(error);
    return 1;
}

/* The kernel's next record, with its deferred chain joined. Returns 0 when none is released. */
static int next_from_kernel(struct feed *feed, const perch_record **result, perch_error *error) {
    while (!(*result = deferred_next(&feed->deferred))) {
        const struct order_entry *entry = order_next(&feed->order);
        if (!entry)
            return 0;
        perch_record *record;
        int status = decode_own(feed->decoder, entry->item, &record, error);
        if (status < 0)
            return status;
        feed->time = MAX(feed->time, entry->time);
        if (sieve_is_double(&feed->sieve, record))
            continue;
        *result = record;
        status = deferred_offer(&feed->deferred, record, error);
        if (status <= 0)
            return status < 0 ? status : 1;
    }
    return 1;
}

static int next_made(struct feed *feed, const perch_record **result, perch_error *error) {
    if (feed->made.status < 0)
        return fail_memory(error);
    perch_record *record;
    int status = next_record_of(&feed->made, &feed->made_at, feed->decoder, &record, error);
    if (status > 0)
        *result = record;
    else
        feed->made.size = feed->made_at = 0;
    return status;
}

static bool serves_only_waits(const struct feed *feed, const perch_record *record) {
    if (is_switch(record))
        return !feed->drain->setup->keeps_switches;
    return record->type == PERF_RECORD_SAMPLE && record->event == feed->waits.announcer.event;
}

static int next_unsifted(struct feed *feed, const perch_record **record, perch_error *error) {
    for (;;) {
        int status = next_made(feed, record, error);
        if (status != 0)
            return status;
        status = next_from_kernel(feed, record, error);
        if (status > 0 && feed->waits.announcer.event && !waits_apply(&feed->waits, *record))
            return fail_memory(error);
        if (status < 0 || (status > 0 && !serves_only_waits(feed, *record)))
            return status;
        if (status == 0 && (status = change_phase(feed, error)) <= 0)
            return status;
    }
}

int feed_next(void *context, const perch_record **record, perch_error *error) {
    struct feed *feed = context;
    int status;
    while ((status = next_unsifted(feed, record, error)) > 0) {
        if (!ledger_apply(&feed->ledger, *record))
            return fail_memory(error);
        if (!sieve_excludes(&feed->sieve, &feed->ledger, *record))
            break;
    }
    return status;
}
