/* Counters, their rings and a decoder, behind one `next`. */
#include <errno.h>
#include <perch/tracepoint.h>
#include <sys/ioctl.h>

#include "base/error.h"
#include "kernel/rings.h"
#include "records/codec.h"

enum { DEFAULT_RING_SIZE = 256 << 10 };

struct perch_sampler {
    perch_counters *counters;
    struct rings rings;
    struct event_list events;
    struct decoder *decoder;
    size_t turn, aux_turn; /* the rings being read */
    bool overwrites, is_paused;
    struct out snapshot; /* of rings that are overwritten */
    size_t snapshot_at;
    perch_aux_chunk chunk;
    _Alignas(uint64_t) uint8_t spare[RECORD_MAX_SIZE];
};

static bool is_inherited(const perch_events *events, const perch_event_options *options) {
    vec_each (spec, &events->specs)
        if (spec->inherit == CHOICE_YES)
            return true;
    return options->inherit || options->inherit_threads;
}

static int describe_events(perch_sampler *sampler, perch_error *error) {
    int status = counters_describe(sampler->counters, &sampler->events, error);
    for (size_t i = 0; status == 0 && i < sampler->events.all.count; i++) {
        const char *tracepoint = counter_tracepoint(&sampler->counters->all.items[i]);
        perch_format *format = NULL;
        if (tracepoint)
            status = perch_format_load(tracepoint, &format, error);
        sampler->events.all.items[i]->format = format;
    }
    return status;
}

static int open_sampler(perch_sampler *sampler, const perch_events *events,
                        const perch_target *target, const perch_sampler_options *options,
                        perch_error *error) {
    perch_event_options event_options;
    int status = load_options(&event_options, options->event_options, error);
    enum spread spread = is_inherited(events, &event_options) ? BY_CPU : BY_THREAD;
    if (status == 0)
        status = counters_new(target, spread, &sampler->counters, error);
    if (status == 0)
        status = counters_add(sampler->counters, events, &event_options, error);
    if (status < 0)
        return status;
    identify_events(sampler->counters);
    vec_each (counter, &sampler->counters->all)
        counter->attr.read_format |= BOTH_TIMES;
    sampler->overwrites = sampler->counters->all.items[0].attr.flags & ATTR_WRITE_BACKWARD;
    status = counters_open_places(sampler->counters, error);
    if (status == 0)
        status =
            rings_map(&sampler->rings, sampler->counters,
                      ring_size_for(options->ring_size ? options->ring_size : DEFAULT_RING_SIZE),
                      options->aux_size ? ring_size_for(options->aux_size) : 0, error);
    return status < 0 ? status : describe_events(sampler, error);
}

int perch_sampler_open(const perch_events *events, const perch_target *target,
                       const perch_sampler_options *given, perch_sampler **result,
                       perch_error *error) {
    perch_sampler_options options;
    int status = load_options(&options, given, error);
    if (status < 0)
        return status;
    perch_sampler *sampler = calloc(1, sizeof *sampler);
    if (!sampler)
        return fail_memory(error);
    sampler->rings = NO_RINGS;
    sampler->decoder = decoder_new(&sampler->events, HOST_BIG_ENDIAN);
    status = sampler->decoder ? open_sampler(sampler, events, target, &options, error)
                              : fail_memory(error);
    if (status < 0) {
        perch_sampler_close(sampler);
        return status;
    }
    *result = sampler;
    return 0;
}

void perch_sampler_close(perch_sampler *sampler) {
    if (!sampler)
        return;
    rings_free(&sampler->rings);
    perch_counters_close(sampler->counters);
    decoder_free(sampler->decoder);
    vec_each (event, &sampler->events.all)
        perch_format_free((perch_format *)(*event)->format);
    event_list_free(&sampler->events);
    out_free(&sampler->snapshot);
    free(sampler);
}

perch_counters *perch_sampler_counters(perch_sampler *sampler) {
    return sampler->counters;
}

int perch_sampler_fd(const perch_sampler *sampler) {
    return sampler->rings.poll_fd;
}

static int set_paused(perch_sampler *sampler, bool paused, perch_error *error) {
    vec_each (ring, &sampler->rings.all)
        if (ioctl(ring->fd, PERF_EVENT_IOC_PAUSE_OUTPUT, (unsigned long)paused) < 0)
            return fail_errno(error, errno, "cannot pause or resume a ring buffer");
    sampler->is_paused = paused;
    return 0;
}

int perch_sampler_pause(perch_sampler *sampler, perch_error *error) {
    return set_paused(sampler, true, error);
}

int perch_sampler_resume(perch_sampler *sampler, perch_error *error) {
    return set_paused(sampler, false, error);
}

int perch_sampler_refresh(perch_sampler *sampler, size_t event, unsigned samples,
                          perch_error *error) {
    if (!samples)
        return fail(error, PERCH_INVALID, "a refresh is for one sample or more");
    return counters_control(sampler->counters, event, PERF_EVENT_IOC_REFRESH, samples, "refresh",
                            error);
}

static const uint8_t *take_from_rings(perch_sampler *sampler, size_t *size) {
    struct ring *ring = &sampler->rings.all.items[sampler->turn];
    ring_release(ring);
    for (size_t tried = 0; ring->tail == ring->head && tried < sampler->rings.all.count; tried++) {
        sampler->turn = (sampler->turn + 1) % sampler->rings.all.count;
        ring = &sampler->rings.all.items[sampler->turn];
        ring_refresh(ring);
    }
    return ring_take(ring, sampler->spare, size);
}

static void take_snapshot(perch_sampler *sampler) {
    bool was_paused = sampler->is_paused;
    sampler->snapshot.size = sampler->snapshot_at = 0;
    set_paused(sampler, true, NULL);
    vec_each (ring, &sampler->rings.all)
        ring_copy_newest(ring, &sampler->snapshot);
    set_paused(sampler, was_paused, NULL);
}

static const uint8_t *take_from_snapshot(perch_sampler *sampler, size_t *size) {
    if (sampler->snapshot_at == sampler->snapshot.size)
        take_snapshot(sampler);
    if (sampler->snapshot_at == sampler->snapshot.size)
        return NULL;
    const uint8_t *bytes = (uint8_t *)sampler->snapshot.bytes + sampler->snapshot_at;
    *size = ((const struct perf_event_header *)bytes)->size;
    sampler->snapshot_at += *size;
    return bytes;
}

static const uint8_t *take(perch_sampler *sampler, size_t *size) {
    return sampler->overwrites ? take_from_snapshot(sampler, size) : take_from_rings(sampler, size);
}

int perch_sampler_next(perch_sampler *sampler, const perch_record **result, perch_error *error) {
    size_t size;
    const uint8_t *bytes = take(sampler, &size);
    if (!bytes) {
        /* This uses up a wake-up, so the rings get another look. */
        rings_check(&sampler->rings);
        bytes = take(sampler, &size);
    }
    if (sampler->snapshot.status < 0)
        return fail_memory(error);
    if (!bytes)
        return sampler->rings.live_count ? -EAGAIN : 0;
    perch_record *record;
    int status = record_decode(sampler->decoder, bytes, size, &record, error);
    if (status < 0)
        return status;
    if (record->type == PERF_RECORD_SAMPLE && !(record->sample->fields & PERF_SAMPLE_PERIOD))
        record->sample->period = sampler->counters->all.items[record->event->index].attr.period;
    *result = record;
    return 1;
}

const perch_aux_chunk *perch_sampler_next_aux(perch_sampler *sampler, size_t limit) {
    for (size_t tried = 0; tried < sampler->rings.all.count; tried++) {
        if (ring_take_aux(&sampler->rings.all.items[sampler->aux_turn], limit, &sampler->chunk))
            return &sampler->chunk;
        sampler->aux_turn = (sampler->aux_turn + 1) % sampler->rings.all.count;
    }
    return NULL;
}
