#include "capture/live_source.h"

#include <errno.h>

#include "base/clock.h"
#include "base/error.h"
#include "capture/procfs.h"
#include "capture/traces.h"
#include "records/codec.h"

/* A thread that sleeps in the kernel keeps its deferred chain, and all later records, waiting. */
#define DEFERRAL_LIMIT (250 * NS_PER_MS)

enum {
    LEAST_SHARED_RECORDS = 128, /* fewer in one batch are not worth waking other threads */
    PREFETCH_DISTANCE = 12,
};

int live_source_init(struct live_source *live, struct drain *drain,
                     const perch_capture_options *options, perch_error *error) {
    const struct setup *setup = drain->setup;
    perch_event *const *events = drain->events->all.items;
    live->drain = drain;
    live->listener = options->listener;
    live->made = out_to_memory();
    live->announcer = (struct announcer){events[0], &live->made};
    live->decoder = decoder_new(drain->events, HOST_BIG_ENDIAN);
    live->peeker = decoder_new(drain->events, HOST_BIG_ENDIAN);
    live->off_cpu.listener = options->listener;
    if (!live->decoder || !live->peeker || !lookout_init(&live->lookout, drain, options) ||
        !coverage_init(&live->coverage, setup) ||
        !off_cpu_init(&live->off_cpu, setup, drain->events, &live->made))
        return fail_memory(error);
    drain->watcher = live->off_cpu.watcher;
    return exclusions_init(&live->exclusions, setup, options, error);
}

void live_source_free(struct live_source *live) {
    if (!live->drain)
        return;
    lookout_free(&live->lookout);
    queue_recycle(live->drain->queue, live->batch);
    queue_recycle(live->drain->queue, live->previous);
    decoder_free(live->decoder);
    decoder_free(live->peeker);
    exclusions_free(&live->exclusions);
    coverage_free(&live->coverage);
    off_cpu_free(&live->off_cpu);
    order_free(&live->order);
    deferred_free(&live->deferred);
    out_free(&live->made);
}

void live_source_set_consumer(struct live_source *live, perch_samples *samples) {
    live->machine = samples_machine(samples);
    live->off_cpu.samples = samples;
}

int live_source_announce_running(struct live_source *live, uint64_t enabled_at,
                                 perch_error *error) {
    const struct setup *setup = live->drain->setup;
    const struct places *places = &setup->counters->places;
    bool sees_kernel = false, wants_data_maps = false;
    vec_each (counter, &setup->counters->all) {
        sees_kernel |= !(counter->attr.flags & ATTR_EXCLUDE_KERNEL);
        wants_data_maps |= (counter->attr.flags & ATTR_MMAP_DATA) != 0;
    }
    if (!off_cpu_find_sleepers(&live->off_cpu, enabled_at))
        return fail_memory(error);
    traces_announce(&live->announcer, &setup->rings);
    announce_cgroups(&live->announcer);
    if (sees_kernel)
        announce_kernel(&live->announcer);
    if (!setup->starts_at_exec && !announce_tasks(&live->announcer, places, wants_data_maps))
        return fail_memory(error);
    return 0;
}

static bool add_to_order(struct live_source *live, const struct out *records) {
    for (size_t at = 0; at < records->size;) {
        const uint8_t *bytes = (const uint8_t *)records->bytes + at;
        size_t size = record_size_at(bytes);
        uint64_t time;
        if (!record_peek_time(live->decoder, bytes, size, &time))
            time = 0;
        if (!order_add(&live->order, time, bytes, size))
            return false;
        at += size + record_payload_size(bytes, size, HOST_BIG_ENDIAN);
    }
    return true;
}

static int open_batch(struct live_source *live, perch_error *error) {
    struct drain *drain = live->drain;
    if (live->flags & BATCH_END) {
        if (drain->status < 0 && error)
            *error = drain->error;
        return drain->status;
    }
    if (live->flags & BATCH_WANTS_ANSWER)
        channel_answer(drain->channel);
    live->flags = 0;
    struct batch *batch = queue_pop(drain->queue);
    if (!batch)
        return -EAGAIN;
    queue_recycle(drain->queue, live->previous);
    live->previous = live->batch;
    live->batch = batch;
    if (!add_to_order(live, &batch->records) ||
        !off_cpu_look_ahead(&live->off_cpu, &batch->records))
        return fail_memory(error);
    if (batch->flags & BATCH_END)
        order_release(&live->order, UINT64_MAX);
    else
        order_end_round(&live->order);
    live->phase = IN_BATCH;
    int status = lookout_begin_batch(&live->lookout, error);
    return status < 0 ? status : 1;
}

static void begin_closing(struct live_source *live) {
    bool is_last = live->batch->flags & BATCH_END;
    const struct batch *released = is_last ? live->batch : live->previous;
    if (released)
        live->time = MAX(live->time, released->time);
    if (is_last)
        deferred_give_up(&live->deferred);
    else
        deferred_give_up_before(&live->deferred, live->time - MIN(live->time, DEFERRAL_LIMIT));
    live->phase = CLOSING_BATCH;
}

static bool update_coverage(struct live_source *live) {
    if (live->flags & (BATCH_DISABLED | BATCH_ENABLING))
        live->coverage.is_paused = live->flags & BATCH_DISABLED;
    const struct batch *released = live->flags & BATCH_END ? live->batch : live->previous;
    return !released || coverage_mark(&live->coverage, &released->usage);
}

static bool finish_closing(struct live_source *live) {
    live->flags = live->batch->flags;
    if (!update_coverage(live))
        return false;
    left_out_look(&live->drain->setup->left_out, live->flags & BATCH_END, live->listener);
    if (!off_cpu_reach(&live->off_cpu, live->time, live->flags))
        return false;
    if (live->flags & BATCH_DISABLED)
        waits_clear(&live->off_cpu.waits);
    /* Or an entry from before the pause would be paired with a return from after it. */
    if (live->flags & BATCH_DISABLED && live->drain->setup->tracing_data.size)
        announce(&live->announcer,
                 &(perch_record){PERF_RECORD_THROTTLE, .time = live->time,
                                 .throttle = &(perch_record_throttle){live->time}});
    announce(&live->announcer, &(perch_record){.type = PERCH_RECORD_FINISHED_ROUND});
    live->phase = BETWEEN_BATCHES;
    return !(live->flags & BATCH_ENABLING) ||
           off_cpu_find_later_sleepers(&live->off_cpu, live->time);
}

/* Moves on when the batch's released records are used up. Returns 1 if more may be ready. */
static int change_phase(struct live_source *live, perch_error *error) {
    if (live->phase == BETWEEN_BATCHES)
        return open_batch(live, error);
    if (live->phase == IN_BATCH)
        begin_closing(live);
    else if (!finish_closing(live))
        return fail_memory(error);
    return 1;
}

static bool follow_task(struct live_source *live, const perch_record *record) {
    if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
        coverage_follow_task(&live->coverage, record,
                             exclusions_have_task(&live->exclusions, live->machine, record));
    return exclusions_follow_target(&live->exclusions, record);
}

/* Another CPU has written it. Decoding reads what lies before and after a stack copy. */
static void prefetch_record(const struct order_entry *entry) {
    if (!entry)
        return;
    prefetch_range(entry->item, 6 * CACHE_LINE);
    prefetch((const char *)entry->item + entry->tag - 1);
}

/* The kernel's next record, with its deferred chain joined. Returns 0 when none is released. */
static int next_from_kernel(struct live_source *live, const perch_record **result,
                            perch_error *error) {
    while (!(*result = deferred_next(&live->deferred))) {
        const struct order_entry *entry = order_next(&live->order);
        if (!entry)
            return 0;
        live->position++;
        prefetch_record(order_peek(&live->order, PREFETCH_DISTANCE));
        perch_record *record;
        int status = decode_own(live->decoder, entry->item, &record, error);
        if (status < 0)
            return status;
        live->time = MAX(live->time, entry->time);
        if (!coverage_count(&live->coverage, record))
            return fail_memory(error);
        if (exclusions_is_foreign(&live->exclusions, record) ||
            exclusions_is_duplicate(&live->exclusions, record))
            continue;
        if (!follow_task(live, record))
            return fail_memory(error);
        *result = record;
        status = deferred_offer(&live->deferred, record, error);
        if (status <= 0)
            return status < 0 ? status : 1;
    }
    return 1;
}

static int next_made(struct live_source *live, const perch_record **result, perch_error *error) {
    if (live->made.status < 0)
        return fail_memory(error);
    perch_record *record;
    int status = next_record_of(&live->made, &live->made_at, live->decoder, &record, error);
    if (status > 0)
        *result = record;
    else
        live->made.size = live->made_at = 0;
    return status;
}

static bool serves_only_waits(const struct live_source *live, const perch_record *record) {
    if (is_switch(record))
        return !live->drain->setup->keeps_switches;
    return off_cpu_consumes(&live->off_cpu, record);
}

static int next_unfiltered(struct live_source *live, const perch_record **record,
                           perch_error *error) {
    for (;;) {
        int status = next_made(live, record, error);
        if (status != 0)
            return status;
        status = next_from_kernel(live, record, error);
        if (status > 0 && live->lookout.prompt.runtimes)
            runtimes_apply(live->lookout.prompt.runtimes, *record);
        if (status > 0 && !off_cpu_apply(&live->off_cpu, *record))
            return fail_memory(error);
        if (status < 0 || (status > 0 && !serves_only_waits(live, *record)))
            return status;
        if (status == 0 && (status = change_phase(live, error)) <= 0)
            return status;
    }
}

int live_source_next(void *context, const perch_record **record, perch_error *error) {
    struct live_source *live = context;
    /* The consumer has applied the last record by now, and so holds its binary. */
    int status = live->mapping ? lookout_check(&live->lookout, live->machine, live->mapping,
                                               &live->announcer, error)
                               : 0;
    live->mapping = NULL;
    if (status < 0)
        return status;
    do
        status = next_unfiltered(live, record, error);
    while (status > 0 && exclusions_match(&live->exclusions, live->machine, *record));
    if (status > 0 && (*record)->type == PERF_RECORD_MMAP2)
        live->mapping = *record;
    return status;
}

/* It shows only the released records, whose batches stay until a FINISHED_ROUND has followed. */
static bool peek(void *context, uint64_t position, const perch_record **result,
                 const struct hollow **hollow) {
    struct live_source *live = context;
    const struct order_entry *entry = order_peek(&live->order, position - live->position - 1);
    if (!entry || live->order.released < LEAST_SHARED_RECORDS)
        return false;
    prefetch_record(order_peek(&live->order, position - live->position + PREFETCH_DISTANCE));
    perch_record *record;
    *result = decode_own(live->peeker, entry->item, &record, NULL) < 0 ? NULL : record;
    *hollow = NULL;
    return true;
}

struct preview live_source_preview(struct live_source *live) {
    return (struct preview){live, &live->position, peek, .jobs = drain_jobs(live->drain)};
}
