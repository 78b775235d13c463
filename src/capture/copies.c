#include "capture/copies.h"

#include "base/threads.h"
#include "records/abi.h"

enum {
    LEAST_SIZE = 1024,
    LENGTH_SIZE =
        sizeof(uint64_t),       /* the room's comes before a copy, and the filled part's after */
    BYTES_PER_THREAD = 1 << 20, /* which is started for the purpose */
    COPIES_PER_TURN = 16,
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

struct filling {
    const struct copies *copies;
    char *batch;
};

static void fill_some(void *context, size_t turn) {
    const struct filling *filling = context;
    size_t end = MIN((turn + 1) * COPIES_PER_TURN, filling->copies->pending.count);
    for (size_t i = turn * COPIES_PER_TURN; i < end; i++) {
        const struct pending_copy *copy = &filling->copies->pending.items[i];
        memcpy(filling->batch + copy->to, copy->from, copy->size);
    }
}

void copies_finish(struct copies *copies, struct out *records, unsigned jobs) {
    size_t turns = (copies->pending.count + COPIES_PER_TURN - 1) / COPIES_PER_TURN;
    parallel_for((unsigned)MIN(jobs, 1 + copies->bytes / BYTES_PER_THREAD), turns, fill_some,
                 &(struct filling){copies, records->bytes});
    copies->pending.count = copies->bytes = 0;
}
