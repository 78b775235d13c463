/* Records that we make up, for what the kernel has no reason to report. A failure to write one
 * shows in the status of `records`. */
#pragma once

#include "base/out.h"
#include "records/event.h"

struct announcer {
    const perch_event *event; /* whose layout they have */
    struct out *records;
};

enum { KERNEL_PID = -1 };

/* These two have the time 0, which comes before all that the kernel says. */
void announce_thread(const struct announcer *announcer, int32_t pid, int32_t tid, const char *name);
void announce_mapping(const struct announcer *announcer, int32_t pid, int32_t tid,
                      perch_record_mmap mapping);

/* `type` is PERF_RECORD_LOST where a buffer was full, and else PERF_RECORD_LOST_SAMPLES. */
void announce_loss(const struct announcer *announcer, uint32_t type, uint64_t count, uint64_t time);

/* Any record, with the event's id filled in if it has none. */
void announce(const struct announcer *announcer, perch_record *record);

/* Takes the next of a run of whole records that this program wrote, with its payload. Returns 1, or
 * 0 when *position has reached the end. */
struct decoder;
int next_record_of(const struct out *records, size_t *position, struct decoder *decoder,
                   perch_record **record, perch_error *error);

/* The size of the record that starts at `bytes`, without its payload. */
static inline size_t record_size_at(const void *bytes) {
    return ((const struct perf_event_header *)bytes)->size;
}

/* Decodes one such record. */
int decode_own(struct decoder *decoder, const uint8_t *bytes, perch_record **record,
               perch_error *error);
