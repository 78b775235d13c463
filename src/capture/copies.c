#include "capture/copies.h"

#include "records/abi.h"

enum {
    LEAST_SIZE = 1024,
    LENGTH_SIZE =
        sizeof(uint64_t),       /* the room's comes before a copy, and the filled part's after */
    BYTES_PER_THREAD = 1 << 20, /* which is woken for the purpose */
};

bool copies_put_off(struct copies *copies, const perch_record *record, struct out *records) {
    const perch_record_sample *sample = record->sample;
    size_t filled = sample->stack_size, size = record->size - sample->stack_room + filled;
    if (filled < LEAST_SIZE || filled % LENGTH_SIZE || !out_room(records, size))
        return false;
    size_t head_size = (size_t)(sample->stack - record->bytes);
    if (!vec_push(&copies->pending,
                  (struct pending_copy){sample->stack, records->size + head_size, filled}))
        return false;
    copies->bytes += filled;

    struct perf_event_header header = {record->type, record->misc, (uint16_t)size};
    size_t tail_at = head_size + sample->stack_room + LENGTH_SIZE;
    out_bytes(records, &header, sizeof header);
    out_bytes(records, record->bytes + sizeof header, head_size - sizeof header - LENGTH_SIZE);
    out_u64(records, filled);
    records->size += filled;
    out_u64(records, filled);
    out_bytes(records, record->bytes + tail_at, record->size - tail_at);
    return true;
}

static void fill_share(const struct copies *copies, size_t share) {
    size_t count = copies->pending.count, end = count * (share + 1) / copies->share_count;
    for (size_t i = count * share / copies->share_count; i < end; i++) {
        const struct pending_copy *copy = &copies->pending.items[i];
        memcpy(copies->batch + copy->to, copy->from, copy->size);
    }
}

static void help(void *context, size_t unused) {
    (void)unused;
    const struct copier *copier = context;
    fill_share(copier->all, copier->share);
}

/* They stay, for a recording of all CPUs would see each one that starts and ends. */
static void add_copiers(struct copies *copies, size_t wanted) {
    for (; copies->copier_count < wanted; copies->copier_count++) {
        struct copier *copier = &copies->copiers[copies->copier_count];
        *copier = (struct copier){copies, copies->copier_count + 1};
        relay_init(&copier->relay, help, copier, true);
    }
}

void copies_finish(struct copies *copies, struct out *records, unsigned jobs) {
    size_t helpers = MIN(MIN(jobs - 1, MOST_COPIERS), copies->bytes / BYTES_PER_THREAD);
    add_copiers(copies, helpers);
    copies->batch = records->bytes;
    copies->share_count = helpers + 1;
    for (size_t i = 0; i < helpers; i++)
        relay_pass(&copies->copiers[i].relay);
    fill_share(copies, 0);
    for (size_t i = 0; i < helpers; i++)
        relay_wait(&copies->copiers[i].relay);
    copies->pending.count = copies->bytes = 0;
}

void copies_free(struct copies *copies) {
    while (copies->copier_count)
        relay_free(&copies->copiers[--copies->copier_count].relay);
    vec_free(&copies->pending);
}
