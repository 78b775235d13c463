#include "perfdata/hollow.h"

#include <errno.h>

#include "base/file.h"

/* No other recording has the same time and registers here, and this costs no system call. */
static int check_head(const struct hollow *hollow, const uint8_t *record) {
    return memcmp(record, hollow->bytes, hollow->head_size) == 0 ? 0 : -ESTALE;
}

int hollow_fill(struct frame *frame, bool big_endian, enum stack_need need, struct out *buffer) {
    const struct hollow *hollow = hollow_of(frame);
    if (need == STACK_FILLED && hollow->input->mapping) {
        frame->bytes = input_touch(hollow->input, frame->offset, frame->size);
        const uint8_t *tail = frame->bytes + hollow->head_size + hollow->room;
        __builtin_prefetch(tail);
        int status = check_head(hollow, frame->bytes);
        bool has_tail = memcmp(tail, hollow->bytes + hollow->head_size, hollow->tail_size) == 0;
        return has_tail ? status : -ESTALE;
    }
    char *memory = out_room(buffer, frame->size + CACHE_LINE);
    if (!memory)
        return -ENOMEM;
    uint8_t *record = aligned_as(memory, frame->offset);
    uint8_t *tail = record + hollow->head_size + hollow->room;
    frame->bytes = record;
    memcpy(tail, hollow->bytes + hollow->head_size, hollow->tail_size);

    /* The tail begins with how much of the room is filled. */
    if (need == STACK_NONE) {
        memcpy(record, hollow->bytes, hollow->head_size);
        memset(tail, 0, sizeof(uint64_t));
        return 0;
    }
    struct cursor filled = cursor_over(tail, hollow->tail_size, big_endian);
    uint64_t stack_size = need == STACK_FILLED ? cursor_u64(&filled) : hollow->room;
    size_t size = hollow->head_size + MIN(stack_size, hollow->room);
    ssize_t found = file_read_at(hollow->input->file, record, size, frame->offset);
    if (found < 0)
        return (int)found;
    return (size_t)found == size ? check_head(hollow, record) : -ESTALE;
}
