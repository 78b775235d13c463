/* The stretch of a thread's time that one sample stands for. */
#pragma once

#include "records/event.h"

/* Zeroed, it has seen no samples. */
struct intervals {
    struct map last_times; /* by thread */
};

/* The time between two samples of a busy thread, in nanoseconds, if the event's attr says. A clock
 * or a wait says it in each sample. */
uint64_t usual_interval(const perch_record *record);

/* The same, but less for the samples that came early. It sees the samples of one whole event, in
 * time order. Returns false when memory runs out. */
bool intervals_measure(struct intervals *intervals, const perch_record *record, uint64_t *interval);

void intervals_free(struct intervals *intervals);
