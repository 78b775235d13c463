#include "capture/stream.h"

#include <errno.h>

#include "base/clock.h"
#include "base/error.h"
#include "capture/census.h"
#include "capture/traces.h"
#include "records/codec.h"

/* A thread that sleeps in the kernel keeps its deferred chain, and all later records, waiting. */
#define DEFERRAL_LIMIT (250 * NS_PER_MS)

int stream_init(struct stream *stream, struct drain *drain, const perch_capture_options *options,
                perch_error *error) {
    const struct setup *setup = drain->setup;
    perch_event *const *events = drain->events->all.items;
    stream->drain = drain;
    stream->made = out_to_memory();
    stream->announcer = (struct announcer){events[0], &stream->made};
    stream->decoder = decoder_new(drain->events, HOST_BIG_ENDIAN);
    stream->waits = (struct waits){
        .announcer = {options->off_cpu ? events[setup->off_cpu_at] : NULL, &stream->made},
        .decoder = decoder_new(drain->events, HOST_BIG_ENDIAN),
        .follows_cpus = setup->counters->places.kind == OF_ALL_TASKS,
    };
    if (!stream->decoder || !stream->waits.decoder)
        return fail_memory(error);
    return sieve_init(&stream->sieve, setup, options, error);
}

void stream_free(struct stream *stream) {
    if (!stream->drain)
        return;
    queue_recycle(stream->drain->queue, stream->batch);
    queue_recycle(stream->drain->queue, stream->previous);
    decoder_free(stream->decoder);
    decoder_free(stream->waits.decoder);
    sieve_free(&stream->sieve);
    ledger_free(&stream->ledger);
    waits_clear(&stream->waits);
    order_free(&stream->order);
    deferred_free(&stream->deferred);
    out_free(&stream->made);
}

/* A thread that sleeps through the whole capture never switches. */
static bool find_sleepers(struct stream *stream, uint64_t time) {
    const struct places *places = &stream->drain->setup->counters->places;
    for (size_t i = 0; i < places->all.count; i += places->cpus.count) {
        const perch_place *place = &places->all.items[i];
        char state = task_state(place->tid);
        if ((state == 'S' || state == 'D' || state == 'T') &&
            !waits_begin(&stream->waits, place->pid, place->tid, time))
            return false;
    }
    return true;
}

int stream_take_census(struct stream *stream, perch_error *error) {
    const struct setup *setup = stream->drain->setup;
    const struct places *places = &setup->counters->places;
    bool sees_kernel = false, wants_data_maps = false;
    vec_each (counter, &setup->counters->all) {
        sees_kernel |= !(counter->attr.flags & ATTR_EXCLUDE_KERNEL);
        wants_data_maps |= (counter->attr.flags & ATTR_MMAP_DATA) != 0;
    }
    bool wants_sleepers = stream->waits.announcer.event && places->kind == OF_RUNNING_TASKS &&
                          !setup->starts_disabled;
    if (wants_sleepers && !find_sleepers(stream, setup_now(setup)))
        return fail_memory(error);
    traces_announce(&stream->announcer, &setup->rings);
    if (sees_kernel)
        census_of_kernel(&stream->announcer);
    if (!setup->starts_at_exec && !census_of_tasks(&stream->announcer, places, wants_data_maps))
        return fail_memory(error);
    return 0;
}

static bool add_to_order(struct stream *stream, const struct out *records) {
    for (size_t at = 0; at < records->size;) {
        const uint8_t *bytes = (const uint8_t *)records->bytes + at;
        size_t size = record_size_at(bytes);
        uint64_t time;
        if (!record_peek_time(stream->decoder, bytes, size, &time))
            time = 0;
        if (!order_add(&stream->order, time, bytes, 0))
            return false;
        at += size + record_payload_size(bytes, size, HOST_BIG_ENDIAN);
    }
    return true;
}

static int open_batch(struct stream *stream, perch_error *error) {
    struct drain *drain = stream->drain;
    if (stream->marks & MARK_END) {
        if (drain->status < 0 && error)
            *error = drain->error;
        return drain->status;
    }
    if (stream->marks & MARK_WANTS_ANSWER)
        channel_answer(drain->channel);
    stream->marks = 0;
    struct batch *batch = queue_pop(drain->queue);
    if (!batch)
        return -EAGAIN;
    queue_recycle(drain->queue, stream->previous);
    stream->previous = stream->batch;
    stream->batch = batch;
    if (!add_to_order(stream, &batch->records))
        return fail_memory(error);
    if (batch->marks & MARK_END)
        order_release(&stream->order, UINT64_MAX);
    else
        order_end_round(&stream->order);
    stream->phase = IN_BATCH;
    return 1;
}

static void begin_closing(struct stream *stream) {
    bool is_last = stream->batch->marks & MARK_END;
    const struct batch *released = is_last ? stream->batch : stream->previous;
    if (released)
        stream->time = MAX(stream->time, released->time);
    if (is_last)
        deferred_give_up(&stream->deferred);
    else
        deferred_give_up_before(&stream->deferred,
                                stream->time - MIN(stream->time, DEFERRAL_LIMIT));
    stream->phase = CLOSING_BATCH;
}

static void finish_closing(struct stream *stream) {
    stream->marks = stream->batch->marks;
    if (stream->marks)
        waits_cut(&stream->waits, stream->time);
    if (stream->marks & MARK_DISABLED)
        waits_clear(&stream->waits);
    announce(&stream->announcer, &(perch_record){.type = PERCH_RECORD_FINISHED_ROUND});
    stream->phase = BETWEEN_BATCHES;
}

/* Moves on when the batch's released records are used up. Returns 1 if more may be ready. */
static int change_phase(struct stream *stream, perch_error *error) {
    if (stream->phase == BETWEEN_BATCHES)
        return open_batch(stream, error);
    if (stream->phase == IN_BATCH)
        begin_closing(stream);
    else
        finish_closing(stream);
    return 1;
}

/* The kernel's next record, with its deferred chain joined. Returns 0 when none is released. */
static int next_from_kernel(struct stream *stream, const perch_record **result,
                            perch_error *error) {
    while (!(*result = deferred_next(&stream->deferred))) {
        const struct order_entry *entry = order_next(&stream->order);
        if (!entry)
            return 0;
        perch_record *record;
        int status = decode_own(stream->decoder, entry->item, &record, error);
        if (status < 0)
            return status;
        stream->time = MAX(stream->time, entry->time);
        if (sieve_is_double(&stream->sieve, record))
            continue;
        *result = record;
        status = deferred_offer(&stream->deferred, record, error);
        if (status <= 0)
            return status < 0 ? status : 1;
    }
    return 1;
}

static int next_made(struct stream *stream, const perch_record **result, perch_error *error) {
    if (stream->made.status < 0)
        return fail_memory(error);
    perch_record *record;
    int status = next_record_of(&stream->made, &stream->made_at, stream->decoder, &record, error);
    if (status > 0)
        *result = record;
    else
        stream->made.size = stream->made_at = 0;
    return status;
}

static bool serves_only_waits(const struct stream *stream, const perch_record *record) {
    if (is_switch(record))
        return !stream->drain->setup->keeps_switches;
    return record->type == PERF_RECORD_SAMPLE && record->event == stream->waits.announcer.event;
}

static int next_unsifted(struct stream *stream, const perch_record **record, perch_error *error) {
    for (;;) {
        int status = next_made(stream, record, error);
        if (status != 0)
            return status;
        status = next_from_kernel(stream, record, error);
        if (status > 0 && stream->waits.announcer.event && !waits_apply(&stream->waits, *record))
            return fail_memory(error);
        if (status < 0 || (status > 0 && !serves_only_waits(stream, *record)))
            return status;
        if (status == 0 && (status = change_phase(stream, error)) <= 0)
            return status;
    }
}

int stream_next(void *context, const perch_record **record, perch_error *error) {
    struct stream *stream = context;
    int status;
    while ((status = next_unsifted(stream, record, error)) > 0) {
        if (!ledger_apply(&stream->ledger, *record))
            return fail_memory(error);
        if (!sieve_excludes(&stream->sieve, &stream->ledger, *record))
            break;
    }
    return status;
}
