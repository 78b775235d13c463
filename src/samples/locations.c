#include "samples/locations.h"

#include <inttypes.h>

#include "base/sort.h"
#include "base/threads.h"

enum { LOCATIONS_AT_ONCE = 512, CONFIRMED_AT_ONCE = 512 };

void locations_init(struct locations *locations, unsigned wants, bool live,
                    const struct patterns *patterns) {
    *locations = (struct locations){
        .wants = wants, .live = live, .patterns = patterns, .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_cond_init(&locations->changed, NULL);
}

void locations_free(struct locations *locations) {
    pthread_mutex_lock(&locations->lock);
    locations->stopping = true;
    pthread_cond_broadcast(&locations->changed);
    pthread_mutex_unlock(&locations->lock);
    for (unsigned i = 0; i < locations->thread_count; i++)
        pthread_join(locations->threads[i], NULL);

    size_t position = 0;
    for (struct name_queue *queue; (queue = map_next_pointer(&locations->queues, &position));) {
        vec_free(&queue->waiting);
        arena_free(&queue->names);
    }
    map_free(&locations->queues);
    map_free(&locations->seen_binaries);
    vec_free(&locations->ready);
    table_free(&locations->all);
    arena_free(&locations->arena);
}

/* Nameless code is labelled by where its function starts, so that its samples add up. */
static const char *make_label(const struct location *location, const struct place *place,
                              struct arena *names) {
    static const char *const marks[] = {"[truncated]", "[off-cpu]", "[preempted]", "[runnable]",
                                        WOKEN_BY_MARK};
    if (location->key.flags & LOCATION_MARK)
        return marks[location->key.offset];
    enum binary_kind kind = location->binary ? location->binary->key.kind : BINARY_NONE;
    if (kind != BINARY_FILE && kind != BINARY_VDSO && kind != BINARY_MODULE)
        return "[unknown]";
    return arena_format(names, "%s+0x%" PRIx64, location->binary->name,
                        place->has_start ? place->function_start : location->key.offset);
}

static perch_frame_kind kind_of(const struct location *location) {
    static const perch_frame_kind kinds[] = {
        [BINARY_NONE] = PERCH_FRAME_UNKNOWN,  [BINARY_FILE] = PERCH_FRAME_FILE,
        [BINARY_VDSO] = PERCH_FRAME_VDSO,     [BINARY_KERNEL] = PERCH_FRAME_KERNEL,
        [BINARY_MODULE] = PERCH_FRAME_MODULE, [BINARY_JIT] = PERCH_FRAME_JIT,
    };
    if (location->key.flags & LOCATION_MARK)
        return PERCH_FRAME_MARK;
    if (location->binary && is_managed_path(location->binary->key.path))
        return PERCH_FRAME_MANAGED;
    return location->binary ? kinds[location->binary->key.kind] : PERCH_FRAME_UNKNOWN;
}

/* Takes hidden frames out. If all are, they stay, and stacks leave out the whole location. */
static void apply_patterns(const struct patterns *patterns, struct location *location,
                           perch_frame *frames) {
    uint32_t kept = 0;
    unsigned matches = 0;
    for (uint32_t i = 0; i < location->frame_count; i++) {
        matches = patterns_match(patterns, frames[i].label, frames[i].file, frames[i].binary);
        location->matches |= matches & ~MATCHES_HIDE;
        if (!(matches & MATCHES_HIDE))
            frames[kept++] = frames[i];
    }
    if (matches & MATCHES_HIDE)
        location->mangled = NULL;
    if (!kept) {
        location->matches |= MATCHES_HIDE;
        return;
    }
    location->frame_count = kept;
    frames[kept - 1].is_inline = false;
}

static bool add_frames(const struct locations *locations, struct location *location,
                       struct place place, struct arena *names) {
    unsigned wants = locations->wants;
    struct binary *binary = location->binary;
    uint32_t count = MAX(place.frame_count, 1);
    perch_frame *frames = arena_new(names, perch_frame, count);
    if (!frames)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        struct name_frame name = place.frame_count ? place.frames[i] : (struct name_frame){0};
        frames[i] = (perch_frame){
            .label = name.function ? name.function : make_label(location, &place, names),
            .function = name.function,
            .binary = binary ? binary->key.path : NULL,
            .binary_name = binary ? binary->name : NULL,
            .file = wants & NAME_LINES ? name.file : NULL,
            .line = wants & NAME_LINES ? name.line : 0,
            .is_inline = i + 1 < count,
            .is_kernel = location->key.flags & LOCATION_KERNEL,
            .is_jit = binary && binary->key.kind == BINARY_JIT,
            .offset = location->key.offset,
            .function_offset = place.has_start ? location->key.offset - place.function_start : 0,
            .kind = kind_of(location),
            .location = location->id,
        };
        if (!frames[i].label)
            return false;
    }
    location->frame_count = count;
    location->mangled = place.mangled;
    if (locations->patterns->given)
        apply_patterns(locations->patterns, location, frames);
    location->frames = frames;
    return true;
}

static bool find_places(struct location *const *all, size_t count, unsigned wants,
                        struct place *places) {
    for (size_t i = 0; i < count; i++)
        if (!binary_name(all[i]->binary, location_lookup_offset(all[i]), all[i]->key.version, wants,
                         &places[i]))
            return false;
    return true;
}

static bool name_group(const struct locations *locations, struct location *const *all, size_t count,
                       struct arena *names) {
    struct binary *binary = all[0]->binary;
    AUTO_FREE struct place *places = calloc(count, sizeof *places);
    bool ok = places && (!binary || find_places(all, count, locations->wants, places));
    if (ok && binary && !binary_confirm_names(binary))
        ok = find_places(all, count, locations->wants, places);
    for (size_t i = 0; ok && i < count; i++)
        ok = add_frames(locations, all[i], places[i], names);
    return ok;
}

static inline bool is_by_offset(const void *left, const void *right) {
    return ((const struct waiting_location *)left)->offset <=
           ((const struct waiting_location *)right)->offset;
}

/* In the order of their addresses, neighbours share their function and their unit of DWARF. */
static bool name_batch(const struct locations *locations, waiting_list *batch, unsigned jobs,
                       struct arena *names) {
    AUTO_FREE uint64_t *offsets = calloc(batch->count, sizeof *offsets);
    AUTO_FREE struct location **all = calloc(batch->count, sizeof(struct location *));
    if (!offsets || !all || !vec_merge_sort(batch, is_by_offset))
        return false;
    for (size_t i = 0; i < batch->count; i++) {
        offsets[i] = batch->items[i].offset;
        all[i] = batch->items[i].location;
    }
    if (all[0]->binary)
        binary_prepare_names(all[0]->binary, offsets, batch->count, locations->wants, jobs);
    for (size_t first = 0; first < batch->count; first += CONFIRMED_AT_ONCE)
        if (!name_group(locations, all + first, MIN(CONFIRMED_AT_ONCE, batch->count - first),
                        names))
            return false;
    return true;
}

/* Names what waits in one queue, if any is free. It is called, and returns, with the lock held. */
static bool work_once(struct locations *locations, bool late_too) {
    struct name_queue **slot = NULL;
    vec_each (candidate, &locations->ready)
        if (!slot && !(*candidate)->is_busy && (late_too || !(*candidate)->is_late))
            slot = candidate;
    if (!slot)
        return false;
    struct name_queue *queue = *slot;
    *slot = locations->ready.items[--locations->ready.count];
    unsigned jobs = locations->thread_count + 1;
    waiting_list batch = queue->waiting;
    memset(&queue->waiting, 0, sizeof queue->waiting);
    queue->is_busy = true;
    locations->busy_count++;
    pthread_mutex_unlock(&locations->lock);

    bool ok = name_batch(locations, &batch, jobs, &queue->names);
    vec_free(&batch);

    pthread_mutex_lock(&locations->lock);
    queue->is_busy = false;
    locations->busy_count--;
    locations->out_of_memory |= !ok;
    pthread_cond_broadcast(&locations->changed);
    return true;
}

static void *work_ahead(void *argument) {
    struct locations *locations = argument;
    pthread_mutex_lock(&locations->lock);
    while (!locations->stopping)
        if (!work_once(locations, false))
            pthread_cond_wait(&locations->changed, &locations->lock);
    pthread_mutex_unlock(&locations->lock);
    return NULL;
}

void locations_name_ahead(struct locations *locations, unsigned count) {
    LOCKED(&locations->lock);
    /* If a thread cannot start, locations_name_all does its share. */
    while (locations->thread_count < MIN(count, MAX_NAMING_THREADS) &&
           thread_start(&locations->threads[locations->thread_count], work_ahead, locations) == 0)
        locations->thread_count++;
}

static struct name_queue *queue_of(struct locations *locations, const struct location *location) {
    struct name_queue *queue = map_get_pointer(&locations->queues, location->key.binary);
    if (queue)
        return queue;
    queue = arena_new(&locations->arena, struct name_queue, 1);
    if (!queue || !map_put_pointer(&locations->queues, location->key.binary, queue))
        return NULL;
    /* A running JIT may write a name after its code has been sampled. */
    queue->is_late =
        locations->live && location->binary && location->binary->key.kind == BINARY_JIT;
    return queue;
}

static bool enqueue(struct locations *locations, struct location *location) {
    struct name_queue *queue = queue_of(locations, location);
    return queue && vec_reserve(&queue->waiting, queue->waiting.count + 1) &&
           (queue->waiting.count || vec_push(&locations->ready, queue)) &&
           vec_push(&queue->waiting,
                    (struct waiting_location){location_lookup_offset(location), location});
}

void locations_request_names(struct locations *locations) {
    if (locations->queued_count == locations->all.count)
        return;
    pthread_mutex_lock(&locations->lock);
    while (locations->queued_count < locations->all.count)
        if (!enqueue(locations, locations_get(locations, (uint32_t)locations->queued_count++)))
            locations->out_of_memory = true;
    pthread_cond_broadcast(&locations->changed);
    pthread_mutex_unlock(&locations->lock);
}

bool locations_name_all(struct locations *locations) {
    locations_request_names(locations);
    pthread_mutex_lock(&locations->lock);
    while (locations->ready.count || locations->busy_count)
        if (!work_once(locations, true))
            pthread_cond_wait(&locations->changed, &locations->lock);
    bool ok = !locations->out_of_memory;
    pthread_mutex_unlock(&locations->lock);
    return ok;
}

bool locations_await(struct locations *locations, const struct location *location) {
    LOCKED(&locations->lock);
    while (!location->frames && !locations->out_of_memory)
        if (!work_once(locations, true))
            pthread_cond_wait(&locations->changed, &locations->lock);
    return location->frames;
}

uint32_t locations_intern(struct locations *locations, struct binary *binary, uint64_t offset,
                          uint32_t version, unsigned flags) {
    struct location_key key = {offset, binary ? binary->index : NO_ID, version, flags};
    uint32_t id = table_find(&locations->all, &key);
    if (id != NO_ID)
        return id;
    struct location *location = arena_new(&locations->arena, struct location, 1);
    if (!location || (id = table_intern(&locations->all, &key)) == NO_ID)
        return NO_ID;
    location->key = key;
    location->binary = binary;
    location->id = id;
    locations->all.items[id].location = location;

    /* Waking a thread costs more than naming an address, but a new binary takes long to load. */
    bool is_new_binary = !map_get(&locations->seen_binaries, key.binary);
    if (is_new_binary && !map_put(&locations->seen_binaries, key.binary, 1))
        return NO_ID;
    if (is_new_binary || locations->all.count - locations->queued_count >= LOCATIONS_AT_ONCE)
        locations_request_names(locations);
    return id;
}
