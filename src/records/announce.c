#include "records/announce.h"

#include <sys/mman.h>

#include "records/codec.h"

void announce(const struct announcer *announcer, perch_record *record) {
    const perch_event *event = announcer->event;
    if (!record->id && event->ids.count)
        record->id = record->stream_id = event->ids.items[0];
    record->event = event;
    record->big_endian = HOST_BIG_ENDIAN;
    record->running_pid = record->pid;
    record->running_tid = record->tid;
    int status = record_encode(record, event, announcer->records, NULL);
    if (status < 0)
        announcer->records->status = status;
}

void announce_thread(const struct announcer *announcer, int32_t pid, int32_t tid,
                     const char *name) {
    announce(announcer, &(perch_record){.type = PERF_RECORD_COMM,
                                        .pid = pid,
                                        .tid = tid,
                                        .comm = &(perch_record_comm){name}});
}

void announce_mapping(const struct announcer *announcer, int32_t pid, int32_t tid,
                      perch_record_mmap mapping) {
    perch_record record = {PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, .pid = pid, .tid = tid,
                           .mmap = &mapping};
    if (pid != KERNEL_PID) {
        record.type = PERF_RECORD_MMAP2;
        record.misc = PERF_RECORD_MISC_USER |
                      (mapping.protection & PROT_EXEC ? 0 : PERF_RECORD_MISC_MMAP_DATA) |
                      (mapping.build_id.size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0);
    }
    announce(announcer, &record);
}

void announce_loss(const struct announcer *announcer, uint32_t type, uint64_t count,
                   uint64_t time) {
    const perch_event *event = announcer->event;
    perch_record_lost lost = {event->ids.count ? event->ids.items[0] : 0, count};
    announce(announcer, &(perch_record){.type = type, .time = time, .lost = &lost});
}

int decode_own(struct decoder *decoder, const uint8_t *bytes, perch_record **record,
               perch_error *error) {
    size_t size = record_size_at(bytes);
    int status = record_decode(decoder, bytes, size, record, error);
    if (status < 0)
        return status;
    (*record)->payload_size = record_payload_size(bytes, size, HOST_BIG_ENDIAN);
    (*record)->payload = (*record)->payload_size ? bytes + size : NULL;
    return 1;
}

int next_record_of(const struct out *records, size_t *position, struct decoder *decoder,
                   perch_record **record, perch_error *error) {
    if (*position == records->size)
        return 0;
    int status = decode_own(decoder, (const uint8_t *)records->bytes + *position, record, error);
    if (status > 0)
        *position += (*record)->size + (*record)->payload_size;
    return status;
}
