#include "capture/window.h"

#include "base/error.h"
#include "capture/preamble.h"
#include "records/codec.h"

enum { MAX_CHUNK_SIZE = 256 << 10, LEAST_CHUNKS = 8, LEAST_GROWTH = 256 };

struct chunk {
    struct chunk *next;
    size_t size, capacity;
    _Alignas(uint64_t) uint8_t records[];
};

static bool start_machine(struct machine *machine) {
    *machine = (struct machine){binary_set_new(&(struct binary_search){0}), .opens_no_files = true};
    return machine->binaries;
}

static void end_machine(struct machine *machine) {
    machine_free(machine);
    binary_set_free(machine->binaries);
}

int window_init(struct window *window, perch_error *error) {
    window->encoded = out_to_memory();
    window->decoder = decoder_new(window->events, HOST_BIG_ENDIAN);
    return window->decoder && start_machine(&window->machine) ? 0 : fail_memory(error);
}

static void free_oldest_chunk(struct window *window) {
    struct chunk *chunk = window->oldest.chunk;
    window->oldest = (struct window_position){chunk->next};
    if (!chunk->next)
        window->newest = NULL;
    window->size -= sizeof *chunk + chunk->capacity;
    free(chunk);
}

void window_free(struct window *window) {
    while (window->oldest.chunk)
        free_oldest_chunk(window);
    decoder_free(window->decoder);
    out_free(&window->encoded);
    end_machine(&window->machine);
    rebase_free(&window->totals);
    rebase_free(&window->rebase);
}

/* What a machine never lets go of. */
static size_t size_of_machine(const struct machine *machine) {
    return binary_set_count(machine->binaries) + machine->names.count + machine->generations.count;
}

static int replay(const struct window *window, struct machine *next, perch_error *error) {
    CLEANUP(preamble_free) struct preamble preamble;
    struct announcer announcer = preamble_begin(&preamble, window->events);
    if (!announcer.records || !machine_announce(&window->machine, &announcer, next))
        return fail_memory(error);
    const perch_record *record;
    int status;
    while ((status = preamble_next(&preamble, &record, error)) > 0)
        if (!machine_apply(next, record, NULL))
            return fail_memory(error);
    return status;
}

/* Leaves behind the names and binaries of the processes that are gone, once they are the most. */
static int renew_machine(struct window *window, perch_error *error) {
    if (size_of_machine(&window->machine) < 2 * window->renewed_size + LEAST_GROWTH)
        return 0;
    CLEANUP(end_machine) struct machine other;
    int status = start_machine(&other) ? replay(window, &other, error) : fail_memory(error);
    if (status < 0)
        return status;
    struct machine renewed = other;
    other = window->machine;
    window->machine = renewed;
    window->renewed_size = size_of_machine(&renewed);
    return 0;
}

static int end_oldest_chunk(struct window *window, perch_error *error) {
    free_oldest_chunk(window);
    if (!rebase_restart(&window->totals, &window->totals, &window->machine))
        return fail_memory(error);
    return renew_machine(window, error);
}

/* Forgets the oldest record if it came before `time`, and then returns 1. A sample is just gone,
 * but later ones still need the threads and maps. */
static int forget_one(struct window *window, uint64_t time, perch_error *error) {
    struct window_position *oldest = &window->oldest;
    if (!oldest->chunk)
        return 0;
    perch_record *record;
    int status = decode_own(window->decoder, oldest->chunk->records + oldest->at, &record, error);
    if (status < 0 || record->time >= time)
        return MIN(status, 0);
    if (record->type == PERF_RECORD_SAMPLE ? !rebase_skip(&window->totals, record)
                                           : !machine_apply(&window->machine, record, NULL))
        return fail_memory(error);
    oldest->at += record->size;
    status = oldest->at == oldest->chunk->size ? end_oldest_chunk(window, error) : 0;
    return status < 0 ? status : 1;
}

int window_advance(struct window *window, uint64_t now, perch_error *error) {
    window->start = now - MIN(now, window->span);
    int status;
    while ((status = forget_one(window, window->start, error)) > 0)
        continue;
    return status;
}

static int add_chunk(struct window *window, size_t least_capacity, perch_error *error) {
    size_t capacity = MAX(MIN(window->max_size / LEAST_CHUNKS, MAX_CHUNK_SIZE), least_capacity);
    size_t size = sizeof(struct chunk) + capacity;
    int status = 1;
    while (status > 0 && window->size + size > window->max_size)
        status = forget_one(window, UINT64_MAX, error);
    if (status < 0)
        return status;
    struct chunk *chunk = malloc(size);
    if (!chunk)
        return fail_memory(error);
    *chunk = (struct chunk){.capacity = capacity};
    *(window->newest ? &window->newest->next : &window->oldest.chunk) = chunk;
    window->newest = chunk;
    window->size += size;
    return 0;
}

int window_add(struct window *window, const perch_record *record, perch_error *error) {
    struct out *encoded = &window->encoded;
    encoded->size = 0;
    int status = record_encode(record, record->event, encoded, error);
    const struct chunk *last = window->newest;
    if (status == 0 && (!last || encoded->size > last->capacity - last->size))
        status = add_chunk(window, encoded->size, error);
    if (status < 0)
        return status;
    struct chunk *chunk = window->newest;
    memcpy(chunk->records + chunk->size, encoded->bytes, encoded->size);
    chunk->size += encoded->size;
    return 0;
}

int window_rewind(struct window *window, perch_error *error) {
    window->reading = window->oldest;
    return rebase_restart(&window->rebase, &window->totals, &window->machine) ? 0
                                                                              : fail_memory(error);
}

int window_next(void *context, const perch_record **result, perch_error *error) {
    struct window *window = context;
    struct window_position *reading = &window->reading;
    if (!reading->chunk)
        return 0;
    perch_record *record;
    int status = decode_own(window->decoder, reading->chunk->records + reading->at, &record, error);
    if (status < 0)
        return status;
    reading->at += record->size;
    if (reading->at == reading->chunk->size)
        *reading = (struct window_position){reading->chunk->next};
    /* A wait may have begun long before the window. */
    if (record->type == PERF_RECORD_SAMPLE && is_off_cpu_event(record->event))
        record->sample->period =
            MIN(record->sample->period, record->time - MIN(record->time, window->start));
    *result = rebase_apply(&window->rebase, record);
    return *result ? 1 : fail_memory(error);
}
