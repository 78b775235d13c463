#include "base/error.h"
#include "records/codec.h"
#include "records/fast_sample.h"
#include "records/owned.h"

enum { KNOWN_IDS = 512 };

struct decoder {
    const struct event_list *events;
    bool big_endian;
    struct owned_record lent;
    size_t compared_events;
    size_t common_time_offset; /* where the samples of all those events have their time, or 0 */

    /* The way from a sample to its event is otherwise a long chain of loads. */
    uint64_t known_version; /* of the events */
    size_t id_offset;       /* in a sample, or 0 if it is not needed */
    struct known_id {
        uint64_t id;
        const perch_event *event; /* NULL if the place is free */
        size_t words_size;        /* of its samples' first fields */
    } known[KNOWN_IDS];
};

struct decoder *decoder_new(const struct event_list *events, bool big_endian) {
    struct decoder *decoder = calloc(1, sizeof *decoder);
    if (!decoder)
        return NULL;
    decoder->events = events;
    decoder->big_endian = big_endian;
    return decoder;
}

void decoder_free(struct decoder *decoder) {
    if (decoder)
        arena_free(&decoder->lent.arena);
    free(decoder);
}

static inline size_t size_of(uint64_t fields, uint64_t field) {
    return fields & field ? WORD_SIZE : 0;
}

static inline uint64_t word_at(struct cursor record, size_t offset) {
    cursor_seek(&record, offset);
    return cursor_u64(&record);
}

/* 0 when the trailer is shorter than that. */
static inline uint64_t word_before_end(struct cursor record, size_t distance) {
    return distance + RECORD_HEADER_SIZE <= record.size ? word_at(record, record.size - distance)
                                                        : 0;
}

static inline size_t sample_time_offset(uint64_t fields) {
    return RECORD_HEADER_SIZE + size_of(fields, PERF_SAMPLE_IDENTIFIER) +
           size_of(fields, PERF_SAMPLE_IP) + size_of(fields, PERF_SAMPLE_TID);
}

static inline size_t size_after_trailer_id(uint64_t fields) {
    return size_of(fields, PERF_SAMPLE_STREAM_ID) + size_of(fields, PERF_SAMPLE_CPU) +
           size_of(fields, PERF_SAMPLE_IDENTIFIER);
}

/* All the events of a recording put the id in the same place. 0 when there is none. */
static size_t sample_id_offset(uint64_t fields) {
    if (fields & PERF_SAMPLE_IDENTIFIER)
        return RECORD_HEADER_SIZE;
    return fields & PERF_SAMPLE_ID
               ? sample_time_offset(fields) + size_of(fields, PERF_SAMPLE_TIME) +
                     size_of(fields, PERF_SAMPLE_ADDR)
               : 0;
}

static ALWAYS_INLINE uint64_t peek_id(const struct attr *attr, struct cursor record,
                                      bool is_sample) {
    uint64_t fields = attr->sample_type;
    if (is_sample)
        return sample_id_offset(fields) ? word_at(record, sample_id_offset(fields)) : 0;
    if (!(attr->flags & ATTR_SAMPLE_ID_ALL))
        return 0;
    if (fields & PERF_SAMPLE_IDENTIFIER)
        return word_before_end(record, WORD_SIZE);
    return fields & PERF_SAMPLE_ID
               ? word_before_end(record, WORD_SIZE + size_after_trailer_id(fields))
               : 0;
}

/* The event that lays a record out. Records that a recorder made up have no id, and follow the
 * first event. NULL for a sample with an id that no event has. */
static ALWAYS_INLINE const perch_event *find_event(const struct event_list *events,
                                                   struct cursor record, uint32_t type) {
    if (!events->all.count || type >= RECORD_FIRST_USER_TYPE)
        return NULL;
    const perch_event *first = events->all.items[0];
    if (events->all.count == 1)
        return first;
    uint64_t id = peek_id(&first->attr, record, type == PERF_RECORD_SAMPLE);
    const perch_event *event = id ? event_list_find(events, id) : first;
    return event || type == PERF_RECORD_SAMPLE ? event : first;
}

static void compare_events(struct decoder *decoder) {
    decoder->compared_events = decoder->events->all.count;
    size_t common = sample_time_offset(decoder->events->all.items[0]->attr.sample_type);
    vec_each (event, &decoder->events->all) {
        uint64_t fields = (*event)->attr.sample_type;
        if (!(fields & PERF_SAMPLE_TIME) || sample_time_offset(fields) != common)
            common = 0;
    }
    decoder->common_time_offset = common;
}

static bool is_time(uint64_t time) {
    return time != 0 && time != UINT64_MAX;
}

static NEVER_INLINE bool peek_any_time(struct decoder *decoder, const uint8_t *bytes, size_t size,
                                       uint64_t *time) {
    struct cursor record = cursor_over(bytes, size, decoder->big_endian);
    uint32_t type = cursor_u32(&record);
    if (decoder->compared_events < decoder->events->all.count)
        compare_events(decoder);
    const perch_event *event = find_event(decoder->events, record, type);
    uint64_t fields = event ? event->attr.sample_type : 0;
    if (!(fields & PERF_SAMPLE_TIME))
        return false;
    if (type == PERF_RECORD_SAMPLE)
        *time = word_at(record, sample_time_offset(fields));
    else if (event->attr.flags & ATTR_SAMPLE_ID_ALL)
        *time = word_before_end(record, WORD_SIZE + size_of(fields, PERF_SAMPLE_ID) +
                                            size_after_trailer_id(fields));
    else
        return false;
    return is_time(*time);
}

bool record_peek_time(struct decoder *decoder, const uint8_t *bytes, size_t size, uint64_t *time) {
    struct cursor record = cursor_over(bytes, size, HOST_BIG_ENDIAN);
    if (decoder->big_endian != HOST_BIG_ENDIAN || cursor_u32(&record) != PERF_RECORD_SAMPLE ||
        !decoder->common_time_offset || decoder->compared_events < decoder->events->all.count)
        return peek_any_time(decoder, bytes, size, time);
    return is_time(*time = word_at(record, decoder->common_time_offset));
}

bool record_find_stack(struct decoder *decoder, const uint8_t *bytes, size_t size, size_t *start,
                       uint64_t *room) {
    const uint64_t rare = PERF_SAMPLE_READ | PERF_SAMPLE_BRANCH_STACK | SAMPLE_SERVER_PIDS;
    struct cursor record = cursor_over(bytes, size, decoder->big_endian);
    const perch_event *event = find_event(decoder->events, record, PERF_RECORD_SAMPLE);
    uint64_t fields = event ? event->attr.sample_type : 0;
    if (!(fields & PERF_SAMPLE_STACK_USER) || fields & rare)
        return false;
    cursor_seek(&record, RECORD_HEADER_SIZE + size_of_word_fields(fields));
    uint64_t calls = fields & PERF_SAMPLE_CALLCHAIN ? cursor_u64(&record) : 0;
    if (cursor_expect(&record, calls, WORD_SIZE))
        cursor_skip(&record, calls * WORD_SIZE);
    if (fields & PERF_SAMPLE_RAW)
        cursor_skip(&record, cursor_u32(&record));
    uint64_t abi = fields & PERF_SAMPLE_REGS_USER ? cursor_u64(&record) : 0;
    if (abi)
        cursor_skip(&record,
                    WORD_SIZE * (uint64_t)__builtin_popcountll(event->attr.sample_regs_user));
    *room = cursor_u64(&record);
    *start = record.at;
    return !record.failed && !(abi & SAMPLE_REGS_ABI_SIMD) && record.at % WORD_SIZE == 0;
}

uint64_t record_payload_size(const uint8_t *bytes, size_t size, bool big_endian) {
    struct cursor record = cursor_over(bytes, size, big_endian);
    uint32_t type = cursor_u32(&record);
    cursor_seek(&record, RECORD_HEADER_SIZE);
    if (type == PERCH_RECORD_AUXTRACE)
        return cursor_u64(&record);
    /* Old simpleperf has the tracing data inside the record. */
    bool has_data_after =
        type == PERCH_RECORD_HEADER_TRACING_DATA && cursor_left(&record) <= WORD_SIZE;
    return has_data_after ? cursor_u32(&record) : 0;
}

static int explain_failure(const struct walk *walk, perch_error *error) {
    const perch_record *record = walk->record;
    if (walk->out_of_memory)
        return fail_memory(error);
    if (record->size < RECORD_HEADER_SIZE)
        return fail(error, PERCH_DAMAGED, "%zu bytes are too few for a record", record->size);
    if (record->type == PERF_RECORD_SAMPLE && !record->event)
        return fail(error, PERCH_DAMAGED, "a sample belongs to none of the recording's events");
    return fail(error, PERCH_DAMAGED, "the fields of a %s record run past its %zu bytes",
                layout_find(record->type)->name, record->size);
}

/* Leaves `bytes` at the record's body. */
static ALWAYS_INLINE perch_record *start_record(struct owned_record *owned, struct cursor *bytes) {
    /* The compiler's own memset of this size is a `rep stos`, which takes longer than decoding. */
    explicit_bzero(owned, offsetof(struct owned_record, arena));
    perch_record *record = &owned->record;
    record->type = cursor_u32(bytes);
    record->misc = cursor_u16(bytes);
    cursor_skip(bytes, sizeof(uint16_t));
    record->big_endian = bytes->big_endian;
    record->bytes = bytes->bytes;
    record->size = bytes->size;
    record->body = &owned->body;
    return record;
}

int record_decode_into(struct owned_record *owned, struct cursor bytes, const perch_event *event,
                       perch_error *error) {
    perch_record *record = start_record(owned, &bytes);
    const struct layout *layout = layout_find(record->type);
    record->event = event;
    if (!layout->body_size)
        record->body = NULL;

    struct walk walk = {DECODING, record, .cursor = bytes, .arena = &owned->arena};
    if (record->type == PERF_RECORD_SAMPLE && !event)
        return explain_failure(&walk, error);
    walk_record(&walk, layout, event);
    return walk.cursor.failed ? explain_failure(&walk, error) : 0;
}

/* NULL if the sample has no event. */
static NEVER_INLINE const struct known_id *learn_id(struct decoder *decoder, const uint8_t *bytes,
                                                    size_t size) {
    const struct event_list *events = decoder->events;
    struct cursor sample = cursor_over(bytes, size, HOST_BIG_ENDIAN);
    const perch_event *event = find_event(events, sample, PERF_RECORD_SAMPLE);
    if (!event)
        return NULL;
    if (decoder->known_version != events->version)
        memset(decoder->known, 0, sizeof decoder->known);
    decoder->known_version = events->version;
    decoder->id_offset =
        events->all.count > 1 ? sample_id_offset(events->all.items[0]->attr.sample_type) : 0;
    uint64_t id = decoder->id_offset ? word_at(sample, decoder->id_offset) : 0;
    struct known_id *known = &decoder->known[id % KNOWN_IDS];
    *known = (struct known_id){id, event, size_of_word_fields(event->attr.sample_type)};
    return known;
}

static ALWAYS_INLINE bool decode_fast(struct decoder *decoder, const uint8_t *bytes, size_t size) {
    struct cursor cursor = cursor_over(bytes, size, HOST_BIG_ENDIAN), header = cursor;
    if (decoder->big_endian != HOST_BIG_ENDIAN || size < RECORD_HEADER_SIZE ||
        cursor_u32(&header) != PERF_RECORD_SAMPLE)
        return false;
    uint64_t id = decoder->id_offset ? word_at(cursor, decoder->id_offset) : 0;
    const struct known_id *known = &decoder->known[id % KNOWN_IDS];
    if ((known->id != id || !known->event || decoder->known_version != decoder->events->version) &&
        !(known = learn_id(decoder, bytes, size)))
        return false;
    perch_record *record = start_record(&decoder->lent, &cursor);
    record->event = known->event;
    return decode_fast_sample(record, &decoder->lent.body, cursor, known->words_size);
}

static NEVER_INLINE int decode_any(struct decoder *decoder, const uint8_t *bytes, size_t size,
                                   perch_error *error) {
    struct cursor cursor = cursor_over(bytes, size, decoder->big_endian), header = cursor;
    arena_reset(&decoder->lent.arena);
    return record_decode_into(&decoder->lent, cursor,
                              find_event(decoder->events, cursor, cursor_u32(&header)), error);
}

int record_decode(struct decoder *decoder, const uint8_t *bytes, size_t size, perch_record **result,
                  perch_error *error) {
    int status = decode_fast(decoder, bytes, size) ? 0 : decode_any(decoder, bytes, size, error);
    *result = &decoder->lent.record;
    return status;
}
