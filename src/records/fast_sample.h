/* A short cut through walk_sample for the samples that profiles are made of: those with the usual
 * fields, aligned and in the host's byte order. It is inline so that its cursor stays in registers.
 */
#pragma once

#include "records/layout.h"

#define WORD_FIELDS                                                                                \
    (IDENTITY_FIELDS | PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR |                \
     PERF_SAMPLE_PERIOD)
#define LATE_FIELDS                                                                                \
    (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC)
#define FAST_FIELDS (WORD_FIELDS | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW | LATE_FIELDS)

static inline bool is_word_aligned(const void *bytes) {
    return (uintptr_t)bytes % WORD_SIZE == 0;
}

static inline const uint64_t *lend_words(struct cursor *cursor, uint64_t count) {
    if (!count || !cursor_expect(cursor, count, WORD_SIZE))
        return NULL;
    return (const void *)cursor_bytes(cursor, count * WORD_SIZE);
}

/* The bytes of the fields that open a sample. */
static inline size_t size_of_word_fields(uint64_t fields) {
    return WORD_SIZE * (size_t)__builtin_popcountll(fields & WORD_FIELDS);
}

static inline int32_t half_of(const uint64_t *word, unsigned which) {
    return (int32_t)(*word >> (which == HOST_BIG_ENDIAN ? 0 : 32));
}

/* `word` has all of them. */
static inline void read_word_fields(const uint64_t *word, perch_record *record,
                                    perch_record_sample *sample, const struct attr *attr) {
    uint64_t fields = sample->fields = attr->sample_type;
    record->known = known_fields(fields);
    if (fields & PERF_SAMPLE_IDENTIFIER)
        record->id = *word++;
    if (fields & PERF_SAMPLE_IP)
        sample->ip = *word++;
    if (fields & PERF_SAMPLE_TID) {
        record->pid = half_of(word, 0);
        record->tid = half_of(word++, 1);
    }
    if (fields & PERF_SAMPLE_TIME)
        record->time = *word++;
    if (fields & PERF_SAMPLE_ADDR)
        sample->address = *word++;
    if (fields & PERF_SAMPLE_ID)
        record->id = *word++;
    if (fields & PERF_SAMPLE_STREAM_ID)
        record->stream_id = *word++;
    if (fields & PERF_SAMPLE_CPU)
        record->cpu = (uint32_t)half_of(word++, 0);
    sample->period = fields & PERF_SAMPLE_PERIOD ? *word : attr->period;
}

static inline void read_dump(struct cursor *cursor, perch_record_sample *sample,
                             const struct attr *attr) {
    uint64_t abi = sample->fields & PERF_SAMPLE_REGS_USER ? cursor_u64(cursor) : 0;
    if (abi) {
        uint64_t mask = attr->sample_regs_user;
        sample->user_registers =
            (perch_registers){abi, mask, lend_words(cursor, __builtin_popcountll(mask))};
    }
    uint64_t room = sample->fields & PERF_SAMPLE_STACK_USER ? cursor_u64(cursor) : 0;
    if (room) {
        sample->stack = cursor_bytes(cursor, room);
        uint64_t size = cursor_u64(cursor);
        sample->stack_room = room;
        sample->stack_size = MIN(size, room);
    }
}

static inline bool read_late_fields(struct cursor *cursor, perch_record_sample *sample,
                                    const struct attr *attr) {
    read_dump(cursor, sample, attr);
    if (sample->fields & PERF_SAMPLE_WEIGHT)
        sample->weight = cursor_u64(cursor);
    if (sample->fields & PERF_SAMPLE_DATA_SRC)
        sample->data_source = cursor_u64(cursor);
    return !(sample->user_registers.abi & SAMPLE_REGS_ABI_SIMD);
}

/* Fills in a zeroed sample from `body`, whose word fields take `words_size` bytes. Returns false,
 * and leaves it part filled, for anything unusual. */
static ALWAYS_INLINE bool decode_fast_sample(perch_record *record, perch_record_sample *sample,
                                             struct cursor body, size_t words_size) {
    const struct attr *attr = &record->event->attr;
    uint64_t fields = attr->sample_type;
    const void *words = cursor_bytes(&body, words_size);
    if (fields & ~(uint64_t)FAST_FIELDS || body.failed || !is_word_aligned(words))
        return false;
    read_word_fields(words, record, sample, attr);
    if (fields & PERF_SAMPLE_CALLCHAIN) {
        uint64_t count = cursor_u64(&body);
        sample->chain = lend_words(&body, count);
        sample->chain_count = count;
    }
    if (fields & PERF_SAMPLE_RAW) {
        uint32_t size = cursor_u32(&body);
        sample->raw = cursor_bytes(&body, size);
        sample->raw_size = size;
        if (body.at % WORD_SIZE)
            return false;
    }
    if (fields & LATE_FIELDS && !read_late_fields(&body, sample, attr))
        return false;
    return !body.failed && !cursor_left(&body);
}
