#include "perfdata/stream.h"

#include <errno.h>
#include <inttypes.h>
#include <zstd_errors.h>

#include "base/error.h"

enum {
    BUFFER_STEP = 256 * 1024,
    MAX_BUFFERED_RECORD = 256 * MEBIBYTE, /* with its payload */
    ZSTD_ALLOWANCE = 16 * MEBIBYTE,       /* before MAX_ZSTD_EXPANSION applies */
    /* No more of a record counts toward that limit: an idle stack's 64 KiB pack into 20 bytes. */
    MOST_COUNTED = 16 * 1024,

    WINDOW_SIZE = 96 * 1024, /* under the size for which malloc maps fresh pages */
    KEPT_WINDOWS = 2 * MEBIBYTE,
    GLANCE_SIZE = 640, /* after a stack copy, the next is seldom further away */
};

struct stream stream_over(struct input *input, struct file_section records, bool big_endian,
                          struct windows *windows) {
    struct stream stream = {cursor_over(NULL, 0, big_endian), records.offset, FRAME_IN_BUFFER,
                            input->pipe};
    if (input->bytes) {
        stream.stored = cursor_over(input->bytes + records.offset, records.size, big_endian);
        stream.home = FRAME_IN_MEMORY;
    } else if (input->file >= 0) {
        stream.home = FRAME_IN_WINDOW;
        stream.file = input;
        stream.end = records.offset + records.size;
        stream.windows = windows;
        stream.read_size = WINDOW_SIZE;
    }
    return stream;
}

static void leave_window(struct stream *stream) {
    if (stream->window)
        stream->window->is_pinned = false;
    window_leave(stream->window, KEPT_WINDOWS);
    stream->window = NULL;
}

void stream_free(struct stream *stream) {
    leave_window(stream);
    out_free(&stream->hollow);
    ZSTD_freeDStream(stream->zstd);
    stream->zstd = NULL;
    out_free(&stream->pipe_buffer);
    out_free(&stream->unpacked);
    out_free(&stream->joined);
}

static int fail_impossible_size(uint64_t offset, perch_error *error) {
    return fail(error, PERCH_DAMAGED, "the record at offset %" PRIu64 " has an impossible size",
                offset);
}

static int fail_cut(uint64_t offset, perch_error *error) {
    return fail(error, PERCH_DAMAGED, "it is cut short, in the record at offset %" PRIu64, offset);
}

/* Drops the bytes of a buffer that have been used, and makes room for more. */
static char *make_room(struct out *buffer, size_t used) {
    if (used) {
        buffer->size -= used;
        memmove(buffer->bytes, buffer->bytes + used, buffer->size);
    }
    return out_room(buffer, BUFFER_STEP);
}

/* Returns the number of new bytes, which is 0 at the end. */
static int read_pipe(struct stream *stream, perch_error *error) {
    struct out *buffer = &stream->pipe_buffer;
    stream->offset += stream->stored.at;
    char *room = make_room(buffer, stream->stored.at);
    ssize_t size = room ? TEMP_FAILURE_RETRY(read(stream->pipe, room, BUFFER_STEP)) : 0;
    buffer->size += (size_t)MAX(size, 0);
    stream->stored = cursor_over(buffer->bytes, buffer->size, stream->stored.big_endian);
    if (!room)
        return fail_memory(error);
    return size < 0 ? fail_errno(error, errno, "cannot read it") : (int)size;
}

static int move_window(struct stream *stream, uint64_t offset, uint64_t size, perch_error *error) {
    stream->offset = offset;
    stream->stored = cursor_over(NULL, 0, stream->stored.big_endian);
    size = MIN(size, stream->end - offset);
    int status = -ENOMEM;
    if (stream->window && stream->window->users == 1 && stream->window->size == size) {
        status = window_move(stream->window, offset);
    } else {
        leave_window(stream);
        if (size < SIZE_MAX / 2)
            status = window_open(stream->windows, stream->file, offset, size, &stream->window);
    }
    if (status < 0)
        return fail_to_read(status, error);
    stream->stored = cursor_over(stream->window->bytes, size, stream->stored.big_endian);
    return 1;
}

/* For a record that needs `size` bytes. Returns 0 if the file has no more to give. */
static int read_file(struct stream *stream, uint64_t size, perch_error *error) {
    uint64_t here = stream_offset(stream), rest = stream->end - here;
    stream->read_size = MIN(4 * stream->read_size, WINDOW_SIZE);
    size = size <= rest ? MAX(size, stream->read_size) : MIN(rest, WINDOW_SIZE);
    return size > cursor_left(&stream->stored) ? move_window(stream, here, size, error) : 0;
}

/* Steps over the stack copy of a sample that begins in the window. Returns 0 if it cannot. */
static int take_hollow(struct stream *stream, struct frame *frame, perch_error *error) {
    size_t at_hand = cursor_left(&stream->stored);
    struct hollow measured;
    if (!stream->hollows || at_hand < RECORD_HEADER_SIZE ||
        frame->size > stream->end - frame->offset ||
        !hollow_measure(&measured, stream->hollows, frame, at_hand))
        return 0;
    measured.input = stream->file;
    struct hollow *hollow = (struct hollow *)out_room(&stream->hollow, hollow_size(&measured));
    if (!hollow)
        return fail_memory(error);
    *hollow = measured;
    hollow_set_head(hollow, frame->bytes);
    frame->bytes = hollow->bytes;
    frame->home = FRAME_HOLLOW;

    stream->read_size = GLANCE_SIZE;
    int status = move_window(stream, frame->offset + hollow->head_size + hollow->room,
                             hollow_tail_size(hollow) + GLANCE_SIZE, error);
    hollow_set_tail(hollow, &stream->stored);
    return status;
}

/* `perf record -o - 2>&1` leaves its closing words after the last record. */
static bool is_text(struct cursor bytes) {
    if (cursor_left(&bytes) < RECORD_HEADER_SIZE)
        return false;
    while (cursor_left(&bytes)) {
        uint8_t byte = cursor_u8(&bytes);
        if ((byte < ' ' || byte > '~') && byte != '\n')
            return false;
    }
    return true;
}

static int end_stored(struct stream *stream, perch_error *error) {
    if (is_text(stream->stored)) {
        stream->trailing_text = cursor_left(&stream->stored);
        cursor_skip(&stream->stored, stream->trailing_text);
    }
    if (cursor_left(&stream->stored))
        return fail_cut(stream_offset(stream), error);
    return stream->unpacked_at < stream->unpacked.size ? fail_cut(stream->chunk_offset, error) : 0;
}

static uint64_t measure_stored(struct stream *stream, struct frame *frame) {
    struct cursor *stored = &stream->stored;
    size_t left = cursor_left(stored);
    uint64_t size = frame_measure(frame, stored->bytes + stored->at, left, stored->big_endian);
    if (left < RECORD_HEADER_SIZE)
        return size;
    /* In a pipe from any other perf, an attr comes before an id index. */
    if (stream_offset(stream) == PIPE_HEADER_SIZE && frame->type == GOOGLE_FIRST_TYPE)
        stream->has_google_features = true;
    if (!stream_is_google_feature(stream, frame->type))
        return size;
    frame->payload_size = 0;
    return frame->size;
}

static int next_stored(struct stream *stream, struct frame *frame, perch_error *error) {
    for (;;) {
        uint64_t size = measure_stored(stream, frame);
        frame->offset = stream_offset(stream);
        frame->home = stream->home;
        if (size < RECORD_HEADER_SIZE || (stream->pipe >= 0 && size > MAX_BUFFERED_RECORD))
            return fail_impossible_size(frame->offset, error);
        if (size <= cursor_left(&stream->stored)) {
            cursor_skip(&stream->stored, size);
            return 1;
        }
        int status = stream->file ? take_hollow(stream, frame, error) : 0;
        if (status != 0)
            return status;
        if (stream->file)
            status = read_file(stream, size, error);
        else if (stream->pipe >= 0)
            status = read_pipe(stream, error);
        if (status <= 0)
            return status < 0 ? status : end_stored(stream, error);
    }
}

/* All chunks make one zstd stream, and a record may span several. */
static int start_chunk(struct stream *stream, const struct frame *frame, perch_error *error) {
    struct cursor body = frame_body(frame, stream->stored.big_endian);
    if (frame->type == PERCH_RECORD_COMPRESSED2)
        body = cursor_slice(&body, cursor_u64(&body));
    if (body.failed)
        return fail_impossible_size(frame->offset, error);
    if (!stream->zstd)
        stream->zstd = ZSTD_createDStream();
    if (!stream->zstd)
        return fail_memory(error);
    stream->chunk = (ZSTD_inBuffer){body.bytes, body.size};
    stream->chunk_offset = frame->offset;
    stream->packed_total += RECORD_HEADER_SIZE;
    stream->is_unpacking = true;
    return 0;
}

static int unpack_more(struct stream *stream, perch_error *error) {
    ZSTD_outBuffer room = {make_room(&stream->unpacked, stream->unpacked_at), BUFFER_STEP};
    stream->unpacked_at = 0;
    if (!room.dst)
        return fail_memory(error);
    size_t before = stream->chunk.pos;
    size_t result = ZSTD_decompressStream(stream->zstd, &room, &stream->chunk);
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        return fail_memory(error);
    if (ZSTD_isError(result))
        return fail(error, PERCH_DAMAGED, "the chunk at offset %" PRIu64 " does not unpack (%s)",
                    stream->chunk_offset, ZSTD_getErrorName(result));
    stream->unpacked.size += room.pos;
    stream->zstd_has_more = room.pos == room.size;
    stream->packed_total += stream->chunk.pos - before;
    stream->unpacked_total += room.pos;
    if (stream->unpacked_total > ZSTD_ALLOWANCE + MAX_ZSTD_EXPANSION * stream->packed_total)
        return fail(error, PERCH_TOO_LARGE,
                    "the chunk at offset %" PRIu64 " unpacks to over %d times its size",
                    stream->chunk_offset, MAX_ZSTD_EXPANSION);
    return 0;
}

/* Returns 0 when the chunk has no further whole record. */
static int next_unpacked(struct stream *stream, struct frame *frame, perch_error *error) {
    for (;;) {
        struct cursor rest = cursor_over(stream->unpacked.bytes, stream->unpacked.size, false);
        cursor_skip(&rest, stream->unpacked_at);
        uint64_t size = frame_measure(frame, rest.bytes + rest.at, cursor_left(&rest),
                                      stream->stored.big_endian);
        if (size < RECORD_HEADER_SIZE || size > MAX_BUFFERED_RECORD)
            return fail_impossible_size(stream->chunk_offset, error);
        if (size <= cursor_left(&rest)) {
            frame->offset = stream->chunk_offset;
            frame->home = FRAME_IN_BUFFER;
            stream->unpacked_at += size;
            if (frame->type == PERF_RECORD_SAMPLE && size > MOST_COUNTED)
                stream->unpacked_total -= size - MOST_COUNTED;
            return 1;
        }
        if (stream->chunk.pos == stream->chunk.size && !stream->zstd_has_more)
            return 0;
        int status = unpack_more(stream, error);
        if (status < 0)
            return status;
    }
}

static int next_plain(struct stream *stream, struct frame *frame, perch_error *error) {
    for (;;) {
        int status = stream->is_unpacking ? next_unpacked(stream, frame, error) : 0;
        if (status != 0)
            return status;
        stream->is_unpacking = false;
        status = next_stored(stream, frame, error);
        if (status <= 0 ||
            (frame->type != PERCH_RECORD_COMPRESSED && frame->type != PERCH_RECORD_COMPRESSED2))
            return status;
        status = start_chunk(stream, frame, error);
        if (status < 0)
            return status;
    }
}

/* simpleperf stores a large record as the bodies of several. `frame` comes in as the first. */
static int join_split(struct stream *stream, struct frame *frame, perch_error *error) {
    uint64_t offset = frame->offset;
    struct out *joined = &stream->joined;
    joined->size = 0;
    while (frame->type == SIMPLEPERF_SPLIT && joined->size <= MAX_BUFFERED_RECORD) {
        out_bytes(joined, frame->bytes + RECORD_HEADER_SIZE, frame->size - RECORD_HEADER_SIZE);
        int status = next_plain(stream, frame, error);
        if (status <= 0)
            return status < 0 ? status : fail_cut(offset, error);
    }
    if (joined->status)
        return fail_memory(error);
    bool has_ended = frame->type == SIMPLEPERF_SPLIT_END;
    uint64_t size = frame_measure(frame, (const uint8_t *)joined->bytes, joined->size,
                                  stream->stored.big_endian);
    if (!has_ended || size < RECORD_HEADER_SIZE || size > joined->size)
        return fail_impossible_size(offset, error);
    frame->offset = offset;
    frame->home = FRAME_IN_BUFFER;
    return 1;
}

int stream_next_slowly(struct stream *stream, struct frame *frame, perch_error *error) {
    int status = next_plain(stream, frame, error);
    return status > 0 && frame->type == SIMPLEPERF_SPLIT ? join_split(stream, frame, error)
                                                         : status;
}
