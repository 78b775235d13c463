/* A run of stored records as frames, with compressed chunks unpacked and split records joined. */
#pragma once

#include <zstd.h>

#include "perfdata/hollow.h"
#include "perfdata/window.h"

struct stream {
    struct cursor stored; /* the bytes at hand */
    uint64_t offset;      /* of those bytes in their file */
    enum frame_home home; /* of the frames in them */
    int pipe;             /* where more come from, or -1 */
    struct out pipe_buffer;

    struct input *file; /* where more come from, or NULL */
    uint64_t end;
    struct windows *windows;
    struct window *window;
    size_t read_size;
    struct decoder *hollows; /* with it, samples may come without their stack copies */
    struct out hollow;       /* the struct hollow of the last */

    bool has_google_features; /* so types 69 to 80 have no payload */

    ZSTD_DStream *zstd;
    ZSTD_inBuffer chunk;
    uint64_t chunk_offset;
    bool is_unpacking, zstd_has_more;
    struct out unpacked;
    size_t unpacked_at;
    uint64_t packed_total, unpacked_total;

    struct out joined;
    size_t trailing_text; /* the length of the recorder's messages after the last record */
};

/* The records in a range of the input, or those of its pipe. `windows` outlives the stream. */
struct stream stream_over(struct input *input, struct file_section records, bool big_endian,
                          struct windows *windows);
void stream_free(struct stream *stream);

enum { PREFETCH_DISTANCE = 8192 };

int stream_next_slowly(struct stream *stream, struct frame *frame, perch_error *error);

/* Shows the next frame, if it is one of the kernel's and lies whole in the bytes at hand. */
static ALWAYS_INLINE bool stream_peek(const struct stream *stream, struct frame *frame) {
    const struct cursor *stored = &stream->stored;
    size_t left = cursor_left(stored);
    uint64_t size = frame_measure(frame, stored->bytes + stored->at, left, stored->big_endian);
    if (size < RECORD_HEADER_SIZE || size > left || frame->type >= RECORD_FIRST_USER_TYPE ||
        stream->is_unpacking)
        return false;
    frame->offset = stream->offset + stored->at;
    frame->home = stream->home;
    return true;
}

/* Moves past the frame that stream_peek has shown. */
static inline void stream_pass(struct stream *stream, const struct frame *frame) {
    /* Each header gives the place of the next, and the CPU's own guesses stop at a page's end. */
    if (frame->size < PREFETCH_DISTANCE &&
        PREFETCH_DISTANCE + CACHE_LINE < cursor_left(&stream->stored)) {
        prefetch(frame->bytes + PREFETCH_DISTANCE);
        prefetch(frame->bytes + PREFETCH_DISTANCE + CACHE_LINE);
    }
    stream->stored.at += frame->size;
}

/* Returns 1 and lends a frame until the next call, or 0 at the end. A cut or damaged run gives
 * -EBADMSG, and nothing can be read after it. */
static ALWAYS_INLINE int stream_next(struct stream *stream, struct frame *frame,
                                     perch_error *error) {
    if (!stream_peek(stream, frame))
        return stream_next_slowly(stream, frame, error);
    stream_pass(stream, frame);
    return 1;
}

/* How far the file has been read. */
static inline uint64_t stream_offset(const struct stream *stream) {
    return stream->offset + stream->stored.at;
}

/* Google's perf 3.3 sent features 3 to 14 down a pipe as these types, which now mean other things.
 */
enum { GOOGLE_FIRST_TYPE = 69, GOOGLE_LAST_TYPE = 80, GOOGLE_TYPE_TO_FEATURE = 66 };

static inline bool stream_is_google_feature(const struct stream *stream, uint32_t type) {
    return stream->has_google_features && type >= GOOGLE_FIRST_TYPE && type <= GOOGLE_LAST_TYPE;
}
