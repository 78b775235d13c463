#include "capture/drain.h"

#include <errno.h>
#include <poll.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/threads.h"
#include "capture/traces.h"
#include "kernel/workload.h"
#include "records/announce.h"
#include "records/codec.h"

enum {
    /* Each wake-up finds cold caches, which costs more than the samples do, so batches are long.
     * But a new mapping is hurried on, so that its binary is opened while its process lives. */
    TICK_MS = 40,
    HURRIED_TICK_MS = 10,
    BATCH_MS = 100,
    BATCH_SIZE = 2 << 20,
    SHARED_BATCH_SIZE = 8 << 20, /* enough for several threads to unwind */
    MOST_PENDING_BYTES = 16 << 20,
    REST_PER_RING_NS = 10000,
    BATCHES_TO_RELEASE = 2, /* the consumer holds a batch's records until the next comes */
    /* Samples are dropped first. The records that naming needs have room beyond that. */
    SAMPLE_LIMIT = 128 << 20,
    QUEUE_LIMIT = SAMPLE_LIMIT + (32 << 20),
    READING_MS = 100,
    REST_PER_READING = 500, /* in lengths of a reading, so that thousands of threads cost little */
    PLACES_PER_PASS = 4096,
    /* Before any hit of a tracepoint or probe is dropped, its stack gives way. */
    HIT_STACK_LIMIT = SAMPLE_LIMIT / 4,
    SHORT_STACK_SIZE = 128,
    BEST_PRIORITY = -20,
};

/* Most of a sample in the ring is the unfilled part of its stack copy, which stays behind. */
static int copy_sample(struct drain *drain, perch_record *record, struct out *records) {
    if (drain_jobs(drain) > 1 && record->bytes != drain->spare &&
        copies_put_off(&drain->copies, record, records))
        return 0;
    record->sample->stack_room = 0;
    return record_encode(record, record->event, records, &drain->error);
}

static void finish_copies(struct drain *drain) {
    if (!drain->copies.bytes)
        return;
    copies_finish(&drain->copies, &drain->batch->records, drain_jobs(drain));
    vec_each (ring, &drain->setup->rings.all)
        ring_release(ring);
}

static void shorten_stack(struct drain *drain, const perch_record *record) {
    if (record->event->attr.type != PERF_TYPE_TRACEPOINT ||
        record->sample->stack_size <= SHORT_STACK_SIZE)
        return;
    record->sample->stack_size = SHORT_STACK_SIZE;
    drain->shortened_stacks++;
}

static int copy_record(struct drain *drain, const uint8_t *bytes, size_t size, size_t queued,
                       struct out *records) {
    perch_record *record;
    int status = record_decode(drain->decoder, bytes, size, &record, &drain->error);
    if (status < 0)
        return status;
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    uint64_t lost = record->type == PERF_RECORD_LOST ? record->lost->count : 0;
    if (drain->is_urgent ||
        (record->type == PERF_RECORD_MMAP2 && !(record->misc & PERF_RECORD_MISC_MMAP_DATA)))
        drain->hurried_batches = BATCHES_TO_RELEASE;
    if (drain->watcher)
        watcher_notice(drain->watcher, record);
    drain->lost_by_kernel += lost;
    drain->newest_time = MAX(drain->newest_time, record->time);
    if (is_sample && queued + records->size > HIT_STACK_LIMIT)
        shorten_stack(drain, record);
    if (queued + records->size > (is_sample ? SAMPLE_LIMIT : QUEUE_LIMIT))
        drain->dropped += lost ? lost : 1;
    else if (is_sample && record->sample->stack_room)
        return copy_sample(drain, record, records);
    else
        out_bytes(records, bytes, size);
    return 0;
}

/* As ring_take. A sample that wraps around comes without the unfilled part of its stack copy. */
static const uint8_t *take_record(struct drain *drain, struct ring *ring, size_t *size) {
    enum { HEAD_SIZE = 2048 };
    uint8_t *spare = drain->spare;
    const uint8_t *bytes = ring_take_start(ring, spare, HEAD_SIZE, size);
    if (bytes != spare || *size <= HEAD_SIZE)
        return bytes;
    size_t start, end = *size;
    uint64_t room, filled;
    if (((const struct perf_event_header *)spare)->type == PERF_RECORD_SAMPLE &&
        record_find_stack(drain->decoder, spare, HEAD_SIZE, &start, &room) && room &&
        room <= *size - start - sizeof filled) {
        ring_copy_part(ring, spare, start + room, *size);
        memcpy(&filled, spare + start + room, sizeof filled);
        end = start + MIN(filled, room);
    }
    ring_copy_part(ring, spare, HEAD_SIZE, end);
    return spare;
}

static int copy_ring(struct drain *drain, struct ring *ring, size_t queued, struct out *records) {
    int status = 0;
    size_t size;
    ring_refresh(ring);
    drain->has_been_full |= ring->head - ring->tail + RECORD_MAX_SIZE > ring->size;
    drain->fullest = MAX(drain->fullest, ring->head - ring->tail);
    for (const uint8_t *bytes; status == 0 && (bytes = take_record(drain, ring, &size));) {
        status = copy_record(drain, bytes, size, queued, records);
        if (!drain->copies.bytes)
            ring_release(ring);
    }
    if (drain->copies.bytes >= MOST_PENDING_BYTES)
        finish_copies(drain);
    /* A trace that is left in its buffer makes the kernel stop it, and say so in an AUX record. */
    size_t index = (size_t)(ring - drain->setup->rings.all.items);
    for (perch_aux_chunk chunk;
         queued + records->size < SAMPLE_LIMIT && ring_take_aux(ring, MAX_TRACE_CHUNK, &chunk);)
        traces_add_chunk(&(struct announcer){drain->events->all.items[0], records}, &chunk, index);
    return status;
}

static void report_dropped(struct drain *drain, uint32_t type, struct out *records) {
    if (drain->dropped)
        announce_loss(&(struct announcer){drain->events->all.items[0], records}, type,
                      drain->dropped, drain->newest_time);
    drain->dropped = 0;
}

static int fill_batch(struct drain *drain) {
    struct batch *batch = drain->batch;
    size_t queued = queue_bytes(drain->queue);
    batch->time = setup_now(drain->setup);
    drain->fullest = 0;
    int status = 0;
    vec_each (ring, &drain->setup->rings.all)
        if (status == 0)
            status = copy_ring(drain, ring, queued, &batch->records);
    finish_copies(drain);
    if (status < 0)
        return status;
    if (drain->watcher)
        watcher_end_pass(drain->watcher);
    drain->has_been_full |= drain->dropped || drain->lost_by_kernel;
    if (queued < QUEUE_LIMIT)
        report_dropped(drain, PERF_RECORD_LOST, &batch->records);
    return batch->records.status < 0 ? fail_memory(&drain->error) : 0;
}

/* With many threads and CPUs this takes long enough for the rings to need emptying on the way. */
static int read_usage(struct drain *drain) {
    perch_counters *counters = drain->setup->counters;
    if (!drain->setup->measures_coverage)
        return 0;
    uint64_t before = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    struct usage usage = {MAX(setup_now(drain->setup), drain->usage.time + 1)};
    int status = 0;
    for (size_t place = 0; status == 0 && place < counters->places.all.count; place++) {
        perch_reading reading;
        if (perch_counters_read_place(counters, place, &reading, 1, NULL) < 0)
            return 0; /* the next one covers this stretch too */
        usage.count += reading.count;
        usage.running_ns += reading.time_running;
        if (place % PLACES_PER_PASS == PLACES_PER_PASS - 1)
            status = fill_batch(drain);
    }
    drain->usage = usage;
    drain->hurried_batches = MAX(drain->hurried_batches, 1);
    uint64_t cost = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before;
    /* One slow reading means little: it waits for other CPUs, which a host may have put aside. */
    uint64_t rest = MIN(cost, drain->last_reading_ns) * REST_PER_READING;
    drain->last_reading_ns = cost;
    drain->read_at = clock_ns(CLOCK_MONOTONIC) + MAX(READING_MS * NS_PER_MS, rest);
    return status;
}

static size_t batch_size(const struct drain *drain) {
    return drain_jobs(drain) > 2 ? SHARED_BATCH_SIZE : BATCH_SIZE;
}

static bool is_batch_due(struct drain *drain) {
    size_t size = drain->batch->records.size;
    if (drain->hurried_batches || size >= batch_size(drain))
        return true;
    /* An empty one lets the consumer release what it holds, and keep time. */
    return clock_ns(CLOCK_MONOTONIC) - drain->pushed_at >= BATCH_MS * NS_PER_MS &&
           (size || !queue_bytes(drain->queue));
}

static int make_pass(struct drain *drain, unsigned flags) {
    int status =
        drain->reads_often && clock_ns(CLOCK_MONOTONIC) >= drain->read_at ? read_usage(drain) : 0;
    if (status == 0)
        status = fill_batch(drain);
    if (status < 0 || !is_batch_due(drain))
        return status;
    struct batch *next = queue_new_batch(drain->queue);
    if (!next)
        return fail_memory(&drain->error);
    drain->batch->flags = flags;
    drain->batch->usage = drain->usage;
    queue_push(drain->queue, drain->batch);
    drain->batch = next;
    drain->pushed_at = clock_ns(CLOCK_MONOTONIC);
    if (drain->hurried_batches)
        drain->hurried_batches--;
    return 0;
}

static int send_flags(struct drain *drain, unsigned flags) {
    drain->hurried_batches = BATCHES_TO_RELEASE;
    int status = flags & BATCH_SNAPSHOT ? read_usage(drain) : 0;
    if (status == 0)
        status = make_pass(drain, 0);
    return status < 0 ? status : make_pass(drain, flags);
}

static int switch_sampling(struct drain *drain, bool on) {
    bool is_awaited = drain->setup->off_cpu_at != SIZE_MAX || drain->setup->measures_coverage;
    int status = on && is_awaited ? send_flags(drain, BATCH_ENABLING) : 0;
    return status < 0 ? status
                      : counters_switch(drain->setup->counters, 0, drain->setup->sampled_count, on,
                                        &drain->error);
}

/* Returns 1 if the capture is to end. */
static int obey(struct drain *drain, int command, bool wants_answer) {
    int status = 0;
    switch (command) {
    case PERCH_REQUEST_SNAPSHOT:
        return send_flags(drain, BATCH_SNAPSHOT | (wants_answer ? BATCH_WANTS_ANSWER : 0));
    case PERCH_REQUEST_ENABLE:
        status = switch_sampling(drain, true);
        break;
    case PERCH_REQUEST_DISABLE:
        status = switch_sampling(drain, false);
        if (status == 0)
            status = send_flags(drain, BATCH_DISABLED);
        break;
    case PERCH_REQUEST_STOP:
        status = 1;
        break;
    }
    if (wants_answer)
        channel_answer(drain->channel);
    return status;
}

static int obey_clock(struct drain *drain) {
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    if (drain->enable_at && now >= drain->enable_at) {
        drain->enable_at = 0;
        return switch_sampling(drain, true);
    }
    if (drain->stop_at && now >= drain->stop_at)
        return 1;
    if (!drain->snapshot_at || now < drain->snapshot_at)
        return 0;
    while (drain->snapshot_at <= now)
        drain->snapshot_at += drain->snapshot_every_ns;
    /* A consumer that is behind is not helped by more files to finish. */
    return queue_has_flags(drain->queue) ? 0 : send_flags(drain, BATCH_SNAPSHOT);
}

static struct timespec time_to_sleep(const struct drain *drain) {
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    uint64_t wake_at = now + (drain->hurried_batches ? HURRIED_TICK_MS : TICK_MS) * NS_PER_MS;
    if (drain->watcher)
        wake_at = MIN(wake_at, now + watcher_tick_ns(drain->watcher));
    const uint64_t alarms[] = {drain->enable_at, drain->stop_at, drain->snapshot_at};
    for (size_t i = 0; i < COUNT_OF(alarms); i++)
        if (alarms[i])
            wake_at = MIN(wake_at, MAX(alarms[i], now));
    return (struct timespec){.tv_nsec = (long)(wake_at - now)};
}

/* Among hundreds of rings one has always just passed its watermark, and passes would never pause.
 */
static void rest(const struct drain *drain) {
    const struct rings *rings = &drain->setup->rings;
    if (drain_jobs(drain) > 2 && !drain->watcher && drain->fullest < rings->all.items[0].size / 8)
        nanosleep(&(struct timespec){.tv_nsec = (long)MIN(rings->all.count * REST_PER_RING_NS,
                                                          4 * NS_PER_MS)},
                  NULL);
}

/* The signal for a prompt reader also wakes whoever polls the ring, at every sample. */
static bool are_ticks_enough(const struct drain *drain) {
    return drain->is_urgent && drain->hurried_batches &&
           drain->setup->slack_ms >= 3 * HURRIED_TICK_MS;
}

/* Sleeps until something is to be done, and does all of it but the draining. Returns 1 at the end.
 */
static int wait_and_obey(struct drain *drain) {
    struct setup *setup = drain->setup;
    const perch_workload *workload = setup->counters->places.workload;
    enum { RINGS, REQUESTS, CHANNEL, WORKLOAD };
    bool polls_rings = !are_ticks_enough(drain);
    struct pollfd fds[] = {
        [RINGS] = {polls_rings ? setup->rings.poll_fd : -1, POLLIN},
        [REQUESTS] = {drain->request_fd, POLLIN},
        [CHANNEL] = {drain->is_listening ? drain->channel->command_fd : -1, POLLIN},
        [WORKLOAD] = {workload ? workload->end_fd : -1, POLLIN},
    };
    struct timespec timeout = time_to_sleep(drain);
    if (ppoll(fds, COUNT_OF(fds), &timeout, NULL) < 0 && errno != EINTR)
        return fail_errno(&drain->error, errno, "cannot wait for the ring buffers");
    if (fds[RINGS].revents || !polls_rings)
        rings_check(&setup->rings);
    if (fds[WORKLOAD].revents || (!setup->rings.live_count && !setup->starts_at_exec))
        return 1;

    uint8_t request;
    int command;
    if (fds[REQUESTS].revents && read(drain->request_fd, &request, 1) == 1)
        return obey(drain, request, false);
    if (fds[CHANNEL].revents && channel_next(drain->channel, &command))
        return obey(drain, command, true);
    return obey_clock(drain);
}

/* The kernel reports a loss ahead of the next record that fits, so the last one may go untold. */
static uint64_t lost_untold(struct drain *drain) {
    perch_counters *counters = drain->setup->counters;
    AUTO_FREE perch_reading *readings = calloc(counters->event_count, sizeof *readings);
    if (!readings || perch_counters_read(counters, readings, counters->event_count, NULL) < 0)
        return 0;
    uint64_t lost = 0;
    for (size_t i = 0; i < counters->event_count; i++)
        lost += readings[i].lost;
    return lost - MIN(lost, drain->lost_by_kernel);
}

static int fill_last_batch(struct drain *drain) {
    int status = perch_counters_disable(drain->setup->counters, &drain->error);
    if (status == 0)
        status = read_usage(drain);
    if (status == 0)
        status = fill_batch(drain);
    drain->dropped += lost_untold(drain);
    /* If there has always been room, these are samples that the kernel never took. */
    report_dropped(drain, drain->has_been_full ? PERF_RECORD_LOST : PERF_RECORD_LOST_SAMPLES,
                   &drain->batch->records);
    return status;
}

static void *run(void *argument) {
    struct drain *drain = argument;
    /* On a busy machine this thread must get ahead of those that it measures, if it may. */
    setpriority(PRIO_PROCESS, (id_t)gettid(), BEST_PRIORITY);
    int status;
    while ((status = wait_and_obey(drain)) == 0 && (status = make_pass(drain, 0)) == 0)
        rest(drain);
    drain->status = status < 0 ? status : fill_last_batch(drain);
    /* After a failure the batch may end in part of a record. */
    if (drain->status < 0)
        drain->batch->records.size = 0;
    drain->batch->flags = BATCH_END;
    drain->batch->usage = drain->usage;
    queue_push(drain->queue, drain->batch);
    drain->batch = NULL;
    return NULL;
}

int drain_start(struct drain *drain, perch_error *error) {
    drain->decoder = decoder_new(drain->events, HOST_BIG_ENDIAN);
    drain->queue->spare_capacity = 4 * batch_size(drain);
    drain->batch = queue_new_batch(drain->queue);
    drain->hurried_batches = BATCHES_TO_RELEASE; /* a workload is about to map its program */
    if (!drain->decoder || !drain->batch)
        return fail_memory(error);
    uint64_t sampling_starts = clock_ns(CLOCK_MONOTONIC) + drain->delay_ns;
    drain->enable_at = drain->delay_ns ? sampling_starts : 0;
    drain->stop_at = drain->duration_ns ? sampling_starts + drain->duration_ns : 0;
    drain->snapshot_at = drain->snapshot_every_ns ? sampling_starts + drain->snapshot_every_ns : 0;
    int status = thread_start(&drain->thread, run, drain);
    drain->is_running = status == 0;
    return status < 0 ? fail_to_start_thread(status, error) : 0;
}

void drain_free(struct drain *drain) {
    if (drain->is_running)
        pthread_join(drain->thread, NULL);
    queue_recycle(drain->queue, drain->batch);
    decoder_free(drain->decoder);
    copies_free(&drain->copies);
}
