#include "capture/window.h"

#include "base/error.h"
#include "capture/procfs.h"
#include "records/codec.h"
#include "samples/weights.h"

enum { MAX_CHUNK_SIZE = 256 << 10, LEAST_CHUNKS = 8 };

struct chunk {
    struct chunk *next;
    struct out records;
    uint64_t newest_time;
};

static void free_oldest(struct window *window) {
    struct chunk *chunk = window->oldest;
    window->oldest = chunk->next;
    window->size -= chunk->records.size;
    out_free(&chunk->records);
    free(chunk);
}

void window_free(struct window *window) {
    while (window->oldest)
        free_oldest(window);
    decoder_free(window->decoder);
    ledger_free(&window->ledger);
    rebase_free(&window->totals);
    rebase_free(&window->rebase);
    out_free(&window->preamble);
}

/* The samples go, but later ones still need the threads and maps that came with them. */
static int forget_oldest(struct window *window, perch_error *error) {
    size_t position = 0;
    perch_record *record;
    int status;
    while ((status = next_record_of(&window->oldest->records, &position, window->decoder, &record,
                                    error)) > 0)
        if (!ledger_apply(&window->ledger, record) || !rebase_skip(&window->totals, record))
            return fail_memory(error);
    free_oldest(window);
    return rebase_restart(&window->totals, &window->totals, &window->ledger) ? status
                                                                             : fail_memory(error);
}

static bool is_oldest_too_much(const struct window *window) {
    return window->oldest != window->newest &&
           (window->size > window->max_size ||
            window->oldest->newest_time + window->span < window->newest->newest_time);
}

static bool make_room(struct window *window) {
    if (!window->decoder && !(window->decoder = decoder_new(window->events, HOST_BIG_ENDIAN)))
        return false;
    struct chunk *last = window->newest;
    if (last && last->records.size < MIN(window->max_size / LEAST_CHUNKS, MAX_CHUNK_SIZE))
        return true;
    struct chunk *chunk = malloc(sizeof *chunk);
    if (!chunk)
        return false;
    *chunk = (struct chunk){.records = out_to_memory()};
    *(last ? &last->next : &window->oldest) = chunk;
    window->newest = chunk;
    return true;
}

int window_add(struct window *window, const perch_record *record, perch_error *error) {
    if (!make_room(window))
        return fail_memory(error);
    struct chunk *chunk = window->newest;
    size_t before = chunk->records.size;
    int status = record_encode(record, record->event, &chunk->records, error);
    window->size += chunk->records.size - before;
    chunk->newest_time = MAX(chunk->newest_time, record->time);
    while (status == 0 && is_oldest_too_much(window))
        status = forget_oldest(window, error);
    return status;
}

int window_rewind(struct window *window, uint64_t now, perch_error *error) {
    out_free(&window->preamble);
    window->preamble = out_to_memory();
    struct announcer announcer = {window->events->all.items[0], &window->preamble};
    announce_cgroups(&announcer);
    ledger_announce(&window->ledger, &announcer);
    window->reading = &window->preamble;
    window->next_chunk = window->oldest;
    window->position = 0;
    window->start = now - MIN(now, window->span);
    bool is_ready = window->preamble.status == 0 &&
                    rebase_restart(&window->rebase, &window->totals, &window->ledger);
    return is_ready ? 0 : fail_memory(error);
}

static bool tells_of_tasks(const perch_record *record) {
    return record->type != PERF_RECORD_SAMPLE && record->type != PERF_RECORD_LOST &&
           record->type != PERF_RECORD_LOST_SAMPLES && record->type != PERF_RECORD_SWITCH &&
           record->type != PERF_RECORD_SWITCH_CPU_WIDE;
}

static int next_stored(struct window *window, perch_record **record, perch_error *error) {
    while (window->position == window->reading->size && window->next_chunk) {
        window->reading = &window->next_chunk->records;
        window->next_chunk = window->next_chunk->next;
        window->position = 0;
    }
    return next_record_of(window->reading, &window->position, window->decoder, record, error);
}

int window_next(void *context, const perch_record **result, perch_error *error) {
    struct window *window = context;
    perch_record *record;
    int status;
    while ((status = next_stored(window, &record, error)) > 0) {
        if (record->time >= window->start || tells_of_tasks(record)) {
            /* A wait may have begun long before the window. */
            if (record->type == PERF_RECORD_SAMPLE && is_off_cpu_event(record->event))
                record->sample->period = MIN(record->sample->period, record->time - window->start);
            *result = rebase_apply(&window->rebase, record);
            return *result ? 1 : fail_memory(error);
        }
        if (!rebase_skip(&window->rebase, record))
            return fail_memory(error);
    }
    return status;
}
