/* The numbers and the framing of perf.data. docs/file-format.md describes them. */
#pragma once

#include <perch/header.h>

#include "base/cursor.h"
#include "records/codec.h"

#define FILE_MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2" in a little-endian file */
#define OLD_FILE_MAGIC "PERFFILE"
#define UNFINISHED_MAGIC "PERCHUNF"

enum {
    MAGIC_SIZE = 8,
    PIPE_HEADER_SIZE = 16,
    FILE_HEADER_SIZE = 104,
    SECTION_ENTRY_SIZE = 16, /* an offset and a size */
    FEATURE_WORDS = PERCH_FEATURE_LIMIT / 64,
    NAME_ALIGNMENT = 64,
    MEBIBYTE = 1 << 20,
    MAX_EVENTS = 16384,
    MAX_ZSTD_EXPANSION = 2000, /* of chunks as a whole; a reader takes more for a bomb */
};

/* Those that <perch/header.h> does not name. */
enum {
    FEATURE_BUILD_IDS = 2,
    FEATURE_EVENT_DESCRIPTIONS = 12,
    FEATURE_AUXTRACE_INDEX = 18,
    FEATURE_CLOCK_RESOLUTION = 23,
    FEATURE_DIRECTORY = 24,
    FEATURE_COMPRESSION = 27,
    FEATURE_END_OF_PERF_6_1 = 32, /* in a pipe, it also marks the end of the features */

    FEATURE_SIMPLEPERF_FILES = 128,
    FEATURE_SIMPLEPERF_META = 129,
    FEATURE_SIMPLEPERF_FILES2 = 132,
    FEATURE_SIMPLEPERF_FIRST_MAPS = 134,

    FEATURE_HIPERF_SYMBOLS = 192,
    FEATURE_HIPERF_STACKS = 197,

    FEATURE_UNFINISHED = 240,
    FEATURE_NAMES = 241,
    FEATURE_LABELS = 242,
    FEATURE_KALLSYMS = 243,
    FEATURE_SET_ASIDE = 244, /* records at which old perf would stop */
    FEATURE_CPU_TIME = 245,
};

/* A range of a file. */
struct file_section {
    uint64_t offset, size;
};

static inline struct file_section cursor_section(struct cursor *cursor) {
    uint64_t offset = cursor_u64(cursor);
    return (struct file_section){offset, cursor_u64(cursor)};
}

static inline void out_section(struct out *out, struct file_section section) {
    out_u64(out, section.offset);
    out_u64(out, section.size);
}

/* Which features a file has. */
struct feature_set {
    uint64_t words[FEATURE_WORDS];
};

static inline bool feature_set_has(const struct feature_set *set, unsigned number) {
    return set->words[number / 64] >> number % 64 & 1;
}

static inline void feature_set_add(struct feature_set *set, unsigned number) {
    set->words[number / 64] |= UINT64_C(1) << number % 64;
}

static inline size_t feature_table_size(const struct feature_set *set) {
    size_t count = 0;
    for (size_t i = 0; i < FEATURE_WORDS; i++)
        count += (size_t)__builtin_popcountll(set->words[i]);
    return count * SECTION_ENTRY_SIZE;
}

/* Where a frame's bytes are, which says how to keep them. */
enum frame_home {
    FRAME_IN_MEMORY, /* the caller's, where they last */
    FRAME_IN_BUFFER, /* the stream's, until its next frame */
    FRAME_IN_WINDOW, /* the stream's window on its file */
    FRAME_HOLLOW,    /* the stream's hollow sample, which is shorter than the frame's size */
};

/* One record as it is stored, not yet decoded. */
struct frame {
    const uint8_t *bytes;
    uint32_t type, size;
    uint64_t payload_size; /* follows the record */
    uint64_t offset;       /* in the file; for a compressed record, that of its chunk */
    enum frame_home home;
};

/* Measures the record at the start of `left` bytes. Returns how many bytes it needs: all is well if
 * that is at most `left`, and the record is damaged if it is less than a record's header. */
static ALWAYS_INLINE uint64_t frame_measure(struct frame *frame, const uint8_t *bytes, size_t left,
                                            bool big_endian) {
    if (left < RECORD_HEADER_SIZE)
        return RECORD_HEADER_SIZE;
    struct cursor header = cursor_over(bytes, RECORD_HEADER_SIZE, big_endian);
    frame->bytes = bytes;
    frame->type = cursor_u32(&header);
    frame->size = record_stated_size(bytes, big_endian);
    frame->payload_size = 0;
    if (frame->type < RECORD_FIRST_USER_TYPE)
        return frame->size;

    if (frame->size >= RECORD_HEADER_SIZE && frame->size <= left)
        frame->payload_size = MIN(record_payload_size(bytes, frame->size, big_endian), INT64_MAX);
    return frame->size + frame->payload_size;
}

/* What follows a record's header, its payload included. */
static inline struct cursor frame_body(const struct frame *frame, bool big_endian) {
    return cursor_over(frame->bytes + RECORD_HEADER_SIZE,
                       frame->size - RECORD_HEADER_SIZE + frame->payload_size, big_endian);
}

static inline void out_record_header(struct out *out, uint32_t type, uint16_t misc, size_t size) {
    out_u32(out, type);
    out_u16(out, misc);
    out_u16(out, (uint16_t)size);
}

/* perf's strings: a length, and the text padded to it. */
static inline struct span cursor_counted_text(struct cursor *cursor) {
    return cursor_padded_text(cursor, cursor_u32(cursor));
}

static inline void out_counted_text(struct out *out, const char *text) {
    size_t length = strlen(text), padded = align_up(length + 1, NAME_ALIGNMENT);
    out_u32(out, (uint32_t)padded);
    out_bytes(out, text, length);
    out_repeat(out, '\0', padded - length);
}
