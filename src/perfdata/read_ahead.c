#include "perfdata/read_ahead.h"

#include "base/error.h"
#include "base/threads.h"
#include "base/vec.h"

/* A full ring is not filled again until half of it is used, for waking a thread costs much. */
enum { BATCH_COUNT = 32, BATCH_SIZE = 64 << 10, PREFETCHED_FRAMES = 4 };

/* A large frame keeps the memory that it has, and counts for less, because no cache holds it. */
enum { LEAST_TAKEN = 2048, TAKEN_DISCOUNT = 4 };

struct placed_frame {
    uint64_t offset; /* in the file */
    uint64_t payload_size;
    uint8_t *taken; /* or NULL, if it lies in the batch's bytes, which may move as they grow */
    size_t at;      /* in either */
    uint32_t type, size;
    enum frame_home home;
};

struct batch {
    _Alignas(CACHE_LINE) struct out bytes;
    VEC(struct placed_frame) frames;
    size_t weight;
    struct out notes; /* which come before the frames; each ends with a NUL */
    struct progress progress;
    bool is_last, lacks_memory;
};

struct read_ahead {
    struct batch batches[BATCH_COUNT]; /* used in turn */
    struct frame_source source;
    const perch_listener *listener;
    perch_listener relay;
    pthread_t thread;

    /* The caller's. */
    _Alignas(CACHE_LINE) const struct batch *batch;
    size_t next_frame;

    _Alignas(CACHE_LINE) pthread_mutex_t lock; /* guards changes to what follows */
    pthread_cond_t changed;
    _Atomic uint64_t filled; /* batches so far */
    uint64_t used;
    bool is_caller_waiting, is_stopping;
};

static struct batch *batch_being_filled(struct read_ahead *ahead) {
    return &ahead->batches[ahead->filled % BATCH_COUNT];
}

static void keep_note(void *ahead, const char *message) {
    out_bytes(&batch_being_filled(ahead)->notes, message, strlen(message) + 1);
}

const perch_listener *read_ahead_listener(struct read_ahead *ahead) {
    return &ahead->relay;
}

/* Hands over the batch, and waits for an empty one. Returns false if the caller wants no more. */
static bool send_batch(struct read_ahead *ahead) {
    batch_being_filled(ahead)->progress = ahead->source.progress(ahead->source.context);
    LOCKED(&ahead->lock);
    if (ahead->is_stopping)
        return false;
    ahead->filled++;
    if (ahead->is_caller_waiting)
        pthread_cond_broadcast(&ahead->changed);
    if (ahead->filled - ahead->used == BATCH_COUNT)
        while (ahead->filled - ahead->used > BATCH_COUNT / 2 && !ahead->is_stopping)
            pthread_cond_wait(&ahead->changed, &ahead->lock);
    return !ahead->is_stopping;
}

static void empty_batch(struct batch *batch) {
    vec_each (frame, &batch->frames)
        free(frame->taken);
    batch->bytes.size = batch->frames.count = batch->notes.size = batch->weight = 0;
}

void read_ahead_wait_for_caller(struct read_ahead *ahead) {
    if (batch_being_filled(ahead)->frames.count && send_batch(ahead))
        empty_batch(batch_being_filled(ahead));
    LOCKED(&ahead->lock);
    while (!(ahead->is_caller_waiting && ahead->used == ahead->filled) && !ahead->is_stopping)
        pthread_cond_wait(&ahead->changed, &ahead->lock);
}

static bool add_frame(struct batch *batch, const struct frame_source *source,
                      const struct frame *frame) {
    const struct hollow *hollow = hollow_of(frame);
    const void *item = hollow ? (const void *)hollow : frame->bytes;
    size_t size = hollow ? hollow_size(hollow) : frame->size + frame->payload_size;
    if (!vec_reserve(&batch->frames, batch->frames.count + 1))
        return false;
    struct placed_frame placed = {frame->offset,
                                  frame->payload_size,
                                  size < LEAST_TAKEN ? NULL : source->take(source->context, item),
                                  hollow ? offsetof(struct hollow, bytes) : 0,
                                  frame->type,
                                  frame->size,
                                  hollow ? FRAME_HOLLOW : FRAME_IN_BUFFER};
    if (!placed.taken) {
        char *room = out_room(&batch->bytes, size + sizeof(uint64_t));
        if (!room)
            return false;
        memcpy(room, item, size);
        placed.at += batch->bytes.size;
        batch->bytes.size += align_up(size, sizeof(uint64_t));
    }
    batch->weight += placed.taken ? size / TAKEN_DISCOUNT : size;
    batch->frames.items[batch->frames.count++] = placed;
    return true;
}

/* Returns false after the last frame. The source may change the batch, by waiting for the caller.
 */
static bool fill_batch(struct read_ahead *ahead) {
    empty_batch(batch_being_filled(ahead));
    struct frame frame;
    while (ahead->source.next(ahead->source.context, &frame)) {
        struct batch *batch = batch_being_filled(ahead);
        batch->lacks_memory = !add_frame(batch, &ahead->source, &frame);
        if (batch->lacks_memory)
            break;
        if (batch->weight >= BATCH_SIZE)
            return true;
    }
    batch_being_filled(ahead)->is_last = true;
    return false;
}

static void *run(void *ahead) {
    bool has_more;
    do
        has_more = fill_batch(ahead);
    while (send_batch(ahead) && has_more);
    return NULL;
}

static void free_batches(struct read_ahead *ahead) {
    for (struct batch *batch = ahead->batches; batch < ahead->batches + BATCH_COUNT; batch++) {
        empty_batch(batch);
        out_free(&batch->bytes);
        vec_free(&batch->frames);
        out_free(&batch->notes);
    }
    pthread_mutex_destroy(&ahead->lock);
    pthread_cond_destroy(&ahead->changed);
    free(ahead);
}

bool read_ahead_start(struct frame_source source, const perch_listener *listener,
                      struct read_ahead **result) {
    struct read_ahead *ahead = *result = aligned_alloc(CACHE_LINE, sizeof *ahead);
    if (!ahead)
        return false;
    *ahead = (struct read_ahead){
        .source = source,
        .listener = listener,
        .relay = {sizeof ahead->relay, ahead, keep_note},
    };
    pthread_mutex_init(&ahead->lock, NULL);
    pthread_cond_init(&ahead->changed, NULL);
    if (thread_start(&ahead->thread, run, ahead) == 0)
        return true;
    free_batches(ahead);
    *result = NULL;
    return false;
}

void read_ahead_free(struct read_ahead *ahead) {
    if (!ahead)
        return;
    pthread_mutex_lock(&ahead->lock);
    ahead->is_stopping = true;
    pthread_cond_broadcast(&ahead->changed);
    pthread_mutex_unlock(&ahead->lock);
    pthread_join(ahead->thread, NULL);
    free_batches(ahead);
}

static void receive_batch(struct read_ahead *ahead) {
    LOCKED(&ahead->lock);
    ahead->used += ahead->batch != NULL;
    ahead->is_caller_waiting = true;
    if (ahead->filled - ahead->used <= BATCH_COUNT / 2)
        pthread_cond_broadcast(&ahead->changed);
    while (ahead->used == ahead->filled)
        pthread_cond_wait(&ahead->changed, &ahead->lock);
    ahead->is_caller_waiting = false;
    ahead->batch = &ahead->batches[ahead->used % BATCH_COUNT];
    ahead->next_frame = 0;
}

/* Returns 1 if there is another. */
static int next_batch(struct read_ahead *ahead, perch_error *error) {
    if (ahead->batch && ahead->batch->is_last)
        return ahead->batch->lacks_memory ? fail_memory(error) : 0;
    receive_batch(ahead);
    const struct batch *batch = ahead->batch;
    for (size_t at = 0; at < batch->notes.size; at += strlen(batch->notes.bytes + at) + 1)
        notify(ahead->listener, "%s", batch->notes.bytes + at);
    notify_progress(ahead->listener, "reading", batch->progress.done, batch->progress.total);
    int status = batch->notes.status ? fail_memory(error) : check_cancelled(ahead->listener, error);
    return status < 0 ? status : 1;
}

static struct frame frame_at(const struct batch *batch, size_t index) {
    const struct placed_frame *placed = &batch->frames.items[index];
    const uint8_t *bytes = placed->taken ? placed->taken : (const uint8_t *)batch->bytes.bytes;
    /* Another core wrote these bytes. */
    if (index + PREFETCHED_FRAMES < batch->frames.count && !placed[PREFETCHED_FRAMES].taken) {
        prefetch(batch->bytes.bytes + placed[PREFETCHED_FRAMES].at);
        prefetch(batch->bytes.bytes + placed[PREFETCHED_FRAMES].at + CACHE_LINE);
    }
    return (struct frame){bytes + placed->at,   placed->type,   placed->size,
                          placed->payload_size, placed->offset, placed->home};
}

bool read_ahead_peek(struct read_ahead *ahead, size_t distance, struct frame *frame) {
    size_t index = ahead->next_frame + distance;
    for (uint64_t number = ahead->used, end = ahead->filled; number < end; number++) {
        const struct batch *batch = &ahead->batches[number % BATCH_COUNT];
        if (index < batch->frames.count) {
            *frame = frame_at(batch, index);
            return true;
        }
        index -= batch->frames.count;
    }
    return false;
}

int read_ahead_next(struct read_ahead *ahead, struct frame *frame, perch_error *error) {
    while (!ahead->batch || ahead->next_frame == ahead->batch->frames.count) {
        int status = next_batch(ahead, error);
        if (status <= 0)
            return status;
    }
    *frame = frame_at(ahead->batch, ahead->next_frame++);
    return 1;
}
