#include "perfdata/read_ahead.h"

#include "base/error.h"
#include "base/threads.h"
#include "base/vec.h"

/* Few enough bytes to be still in a cache when the caller gets to them. */
enum { BATCH_COUNT = 8, BATCH_SIZE = 128 << 10, PREFETCHED_FRAMES = 4 };

struct placed_frame {
    uint64_t offset; /* in the file */
    uint64_t payload_size;
    size_t at; /* in the batch's bytes, which may move as they grow */
    uint32_t type, size;
    enum frame_home home;
};

struct batch {
    _Alignas(CACHE_LINE) struct out bytes;
    VEC(struct placed_frame) frames;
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
    uint64_t filled, used; /* batches so far */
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
    pthread_cond_broadcast(&ahead->changed);
    while (ahead->filled - ahead->used == BATCH_COUNT && !ahead->is_stopping)
        pthread_cond_wait(&ahead->changed, &ahead->lock);
    return !ahead->is_stopping;
}

static void empty_batch(struct batch *batch) {
    batch->bytes.size = batch->frames.count = batch->notes.size = 0;
}

void read_ahead_wait_for_caller(struct read_ahead *ahead) {
    if (batch_being_filled(ahead)->frames.count && send_batch(ahead))
        empty_batch(batch_being_filled(ahead));
    LOCKED(&ahead->lock);
    while (!(ahead->is_caller_waiting && ahead->used == ahead->filled) && !ahead->is_stopping)
        pthread_cond_wait(&ahead->changed, &ahead->lock);
}

static bool add_frame(struct batch *batch, const struct frame *frame) {
    const struct hollow *hollow = hollow_of(frame);
    size_t size = hollow ? hollow_size(hollow) : frame->size + frame->payload_size;
    struct out *bytes = &batch->bytes;
    char *room = out_room(bytes, size + sizeof(uint64_t));
    if (!room)
        return false;
    memcpy(room, hollow ? (const void *)hollow : frame->bytes, size);
    struct placed_frame placed = {frame->offset,
                                  frame->payload_size,
                                  bytes->size + (hollow ? offsetof(struct hollow, bytes) : 0),
                                  frame->type,
                                  frame->size,
                                  hollow ? FRAME_HOLLOW : FRAME_IN_BUFFER};
    bytes->size += align_up(size, sizeof(uint64_t));
    return vec_push(&batch->frames, placed);
}

/* Returns false after the last frame. The source may change the batch, by waiting for the caller.
 */
static bool fill_batch(struct read_ahead *ahead) {
    empty_batch(batch_being_filled(ahead));
    struct frame frame;
    while (ahead->source.next(ahead->source.context, &frame)) {
        struct batch *batch = batch_being_filled(ahead);
        batch->lacks_memory = !add_frame(batch, &frame);
        if (batch->lacks_memory)
            break;
        if (batch->bytes.size >= BATCH_SIZE)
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

int read_ahead_next(struct read_ahead *ahead, struct frame *frame, perch_error *error) {
    while (!ahead->batch || ahead->next_frame == ahead->batch->frames.count) {
        int status = next_batch(ahead, error);
        if (status <= 0)
            return status;
    }
    const struct placed_frame *placed = &ahead->batch->frames.items[ahead->next_frame++];
    const uint8_t *bytes = (const uint8_t *)ahead->batch->bytes.bytes;
    *frame = (struct frame){bytes + placed->at,   placed->type,   placed->size,
                            placed->payload_size, placed->offset, placed->home};
    /* Another core wrote these bytes. */
    if (ahead->next_frame + PREFETCHED_FRAMES < ahead->batch->frames.count) {
        __builtin_prefetch(bytes + placed[PREFETCHED_FRAMES].at);
        __builtin_prefetch(bytes + placed[PREFETCHED_FRAMES].at + CACHE_LINE);
    }
    return 1;
}
