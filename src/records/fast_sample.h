/* A short cut through walk_sample for the samples that profiles are made of: those with the usual
 * fields, aligned and in the host's byte order. It is inline so that its cursor stays in registers.
 */
#pragma once

#include "records/layout.h"

#define FAST_FIELDS                                                                                \
    (IDENTITY_FIELDS | PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR |                \
     PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER |        \
     PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC)

static inline bool is_word_aligned(const void *bytes) {
    return (uintptr_t)bytes % WORD_SIZE == 0;
}

static inline const uint64_t *lend_words(struct cursor *cursor, uint64_t count) {
    if (!count || !cursor_expect(cursor, count, WORD_SIZE))
        return NULL;
    return (const void *)cursor_bytes(cursor, count * WORD_SIZE);
}

static inline void read_fixed_fields(struct cursor *cursor, perch_record *record,
                                     const struct attr *attr) {
    perch_record_sample *sample = record->sample;
    uint64_t fields = sample->fields = attr->sample_type;
    record->known = known_fields(fields);
    if (fields & PERF_SAMPLE_IDENTIFIER)
        record->id = cursor_u64(cursor);
    if (fields & PERF_SAMPLE_IP)
        sample->ip = cursor_u64(cursor);
    if (fields & PERF_SAMPLE_TID) {
        record->pid = (int32_t)cursor_u32(cursor);
        record->tid = (int32_t)cursor_u32(cursor);
    }
    if (fields & PERF_SAMPLE_TIME)
        record->time = cursor_u64(cursor);
    if (fields & PERF_SAMPLE_ADDR)
        sample->address = cursor_u64(cursor);
    if (fields & PERF_SAMPLE_ID)
        record->id = cursor_u64(cursor);
    if (fields & PERF_SAMPLE_STREAM_ID)
        record->stream_id = cursor_u64(cursor);
    if (fields & PERF_SAMPLE_CPU) {
        record->cpu = cursor_u32(cursor);
        cursor_skip(cursor, sizeof(uint32_t));
    }
    sample->period = fields & PERF_SAMPLE_PERIOD ? cursor_u64(cursor) : attr->period;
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

/* Fills in a zeroed sample. Returns false, and leaves it part filled, for anything unusual. */
static inline bool decode_fast_sample(perch_record *record) {
    const struct attr *attr = &record->event->attr;
    if (attr->sample_type & ~(uint64_t)FAST_FIELDS || record->big_endian != HOST_BIG_ENDIAN ||
        !is_word_aligned(record->bytes))
        return false;
    struct cursor cursor = cursor_over(record->bytes, record->size, HOST_BIG_ENDIAN);
    perch_record_sample *sample = record->sample;
    cursor_skip(&cursor, RECORD_HEADER_SIZE);
    read_fixed_fields(&cursor, record, attr);
    if (sample->fields & PERF_SAMPLE_CALLCHAIN) {
        uint64_t count = cursor_u64(&cursor);
        sample->chain = lend_words(&cursor, count);
        sample->chain_count = count;
    }
    if (sample->fields & PERF_SAMPLE_RAW) {
        sample->raw_size = cursor_u32(&cursor);
        sample->raw = cursor_bytes(&cursor, sample->raw_size);
        if (cursor.at % WORD_SIZE)
            return false;
    }
    read_dump(&cursor, sample, attr);
    if (sample->fields & PERF_SAMPLE_WEIGHT)
        sample->weight = cursor_u64(&cursor);
    if (sample->fields & PERF_SAMPLE_DATA_SRC)
        sample->data_source = cursor_u64(&cursor);
    return !cursor.failed && !cursor_left(&cursor) &&
           !(sample->user_registers.abi & SAMPLE_REGS_ABI_SIMD);
}
