#include "records/owned.h"

#include "base/error.h"
#include "records/layout.h"

int perch_record_new(uint32_t type, const perch_event *event, perch_record **record,
                     perch_error *error) {
    if (type == PERF_RECORD_SAMPLE && !event)
        return fail(error, PERCH_INVALID, "a sample needs an event to lay it out");
    struct owned_record *owned = calloc(1, sizeof *owned);
    if (!owned)
        return fail_memory(error);
    owned->record = (perch_record){.type = type, .big_endian = HOST_BIG_ENDIAN, .event = event};
    if (layout_find(type)->body_size)
        owned->record.body = &owned->body;
    if (type == PERF_RECORD_SAMPLE)
        owned->body.fields = event->attr.sample_type;
    *record = &owned->record;
    return 0;
}

void perch_record_free(perch_record *record) {
    if (!record)
        return;
    arena_free(&owner_of(record)->arena);
    free(owner_of(record)->bytes);
    free(owner_of(record));
}

/* Decoding the record's own encoding gives a body that points into the copy's bytes. */
static int fill_copy(struct owned_record *owned, const perch_record *record, perch_error *error) {
    AUTO_OUT struct out out = {.big_endian = record->big_endian};
    int status = record_encode_any_size(record, record->event, &out, error);
    if (status < 0)
        return status;
    uint8_t *bytes = owned->bytes = malloc(out.size + record->payload_size);
    if (!bytes)
        return fail_memory(error);
    memcpy(bytes, out.bytes, out.size);
    if (record->payload_size)
        memcpy(bytes + out.size, record->payload, record->payload_size);
    status = record_decode_into(owned, cursor_over(bytes, out.size, out.big_endian), record->event,
                                error);

    void *body = owned->record.body;
    owned->record = *record;
    owned->record.body = body;
    owned->record.bytes = bytes;
    owned->record.size = out.size;
    owned->record.payload = record->payload_size ? bytes + out.size : NULL;
    if (record->type == PERF_RECORD_SAMPLE)
        owned->body.period = record->sample->period;
    return status;
}

int perch_record_copy(const perch_record *record, perch_record **copy, perch_error *error) {
    struct owned_record *owned = calloc(1, sizeof *owned);
    if (!owned)
        return fail_memory(error);
    int status = fill_copy(owned, record, error);
    if (status < 0)
        perch_record_free(&owned->record);
    else
        *copy = &owned->record;
    return status;
}

perch_record *record_borrow(struct owned_record *owned, const perch_record *record) {
    owned->record = *record;
    if (record->body)
        owned->record.body =
            memcpy(&owned->body, record->body, layout_find(record->type)->body_size);
    return &owned->record;
}
