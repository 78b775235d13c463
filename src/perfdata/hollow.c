#include "perfdata/hollow.h"

#include <errno.h>

#include "base/file.h"

enum {
    LEAST_ROOM = 4096,              /* a smaller stack copy costs less than a system call */
    LENGTH_SIZE = sizeof(uint64_t), /* the room's ends the head, and the filled part's follows it */
};

bool hollow_measure(struct hollow *hollow, struct decoder *decoder, const struct frame *frame,
                    size_t at_hand) {
    size_t head_size;
    uint64_t room;
    if (frame->type != PERF_RECORD_SAMPLE ||
        !record_find_stack(decoder, frame->bytes, at_hand, &head_size, &room) ||
        room < LEAST_ROOM || room > frame->size || head_size + room + LENGTH_SIZE > frame->size)
        return false;
    *hollow = (struct hollow){.offset = frame->offset,
                              .head_size = (uint32_t)head_size,
                              .room = (uint32_t)room,
                              .size = (uint32_t)(frame->size - room - LENGTH_SIZE)};
    return true;
}

void hollow_set_head(struct hollow *hollow, const uint8_t *head) {
    size_t size = hollow->head_size - LENGTH_SIZE;
    memcpy(hollow->bytes, head, size);
    memset(hollow->bytes + size, 0, LENGTH_SIZE);
}

void hollow_set_tail(struct hollow *hollow, struct cursor *tail) {
    uint64_t filled = cursor_u64(tail);
    hollow->filled = (uint32_t)MIN(filled, hollow->room);
    cursor_copy(tail, hollow->bytes + hollow->head_size, hollow->size - hollow->head_size);
}

struct hollow *hollow_copy(struct hollow *measured, const struct frame *frame, bool big_endian,
                           bool with_stack) {
    struct cursor tail = cursor_over(frame->bytes, frame->size, big_endian);
    cursor_skip(&tail, measured->head_size + measured->room);
    struct cursor length = tail;
    uint64_t filled = with_stack ? cursor_u64(&length) : 0;
    measured->filled = (uint32_t)MIN(filled, measured->room);
    struct hollow *hollow = malloc(hollow_size(measured));
    if (!hollow)
        return NULL;
    *hollow = *measured;
    hollow_set_head(hollow, frame->bytes);
    hollow_set_tail(hollow, &tail);
    hollow->filled = measured->filled;
    memcpy(hollow->bytes + hollow->size, frame->bytes + hollow->head_size, hollow->filled);
    return hollow;
}

/* No other recording has the same time and registers here, and this costs no system call. */
static int check_head(const struct hollow *hollow, const uint8_t *record) {
    return memcmp(record, hollow->bytes, hollow->head_size - LENGTH_SIZE) == 0 ? 0 : -ESTALE;
}

static int read_start(const struct hollow *hollow, size_t size, struct out *buffer,
                      const uint8_t **record) {
    char *memory = out_room(buffer, size + CACHE_LINE);
    if (!memory)
        return -ENOMEM;
    uint8_t *place = aligned_as(memory, hollow->offset);
    *record = place;
    ssize_t found = file_read_at(hollow->input->file, place, size, hollow->offset);
    if (found < 0)
        return (int)found;
    return (size_t)found == size ? check_head(hollow, place) : -ESTALE;
}

/* A file that is cut within the copy has zeros in place of the length that follows it. */
static int touch(const struct hollow *hollow, const uint8_t **record) {
    size_t tail_at = hollow->head_size + hollow->room;
    *record = input_touch(hollow->input, hollow->offset, tail_at);
    prefetch(*record + tail_at);
    int status = check_head(hollow, *record);
    uint64_t length;
    memcpy(&length, *record + tail_at, sizeof length);
    return length || !hollow->filled ? status : -ESTALE;
}

int hollow_give_stack(const struct hollow *hollow, struct out *buffer,
                      perch_record_sample *sample) {
    const uint8_t *record = NULL;
    int status = !hollow->input ? 0
                 : hollow->input->mapping
                     ? touch(hollow, &record)
                     : read_start(hollow, hollow->head_size + hollow->filled, buffer, &record);
    if (status < 0)
        return status;
    sample->stack = record ? record + hollow->head_size : hollow->bytes + hollow->size;
    sample->stack_size = sample->stack_room = hollow->filled;
    return 0;
}

void hollow_prefetch(const struct hollow *hollow) {
    enum { FIRST_BYTES = 768 };
    const uint8_t *mapping = hollow->input ? hollow->input->mapping : NULL;
    if (hollow->input && !mapping)
        return;
    const uint8_t *start = mapping ? mapping + hollow->offset : hollow->bytes;
    prefetch_range(start, hollow->head_size + MIN(hollow->filled, FIRST_BYTES));
    if (mapping)
        prefetch(start + hollow->head_size + hollow->room);
}

int hollow_read_whole(struct frame *frame, struct out *buffer) {
    const struct hollow *hollow = hollow_of(frame);
    frame->home = FRAME_IN_BUFFER;
    return read_start(hollow, frame->size, buffer, &frame->bytes);
}
