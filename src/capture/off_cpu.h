/* A capture's waits: it feeds the pairing with the kernel's records and with what the watcher has
 * seen, and writes the samples that come of it. */
#pragma once

#include "analysis/wakeups.h"
#include "capture/setup.h"
#include "capture/watcher.h"
#include "samples/samples.h"

/* Zeroed, it is off, and its functions do nothing. */
struct off_cpu {
    const struct setup *setup;
    const perch_listener *listener;
    struct out *records;     /* gets the samples */
    perch_samples *samples;  /* the consumer's, which has seen all records so far */
    struct watcher *watcher; /* NULL among all tasks, and on a clock that we cannot read */
    struct waits waits;
    struct wakeups wakeups;
    struct run_queues queues;
    struct decoder *decoder;        /* with the watcher, for looking ahead */
    const perch_event *waker_event; /* or NULL */
    sighting_list sightings;        /* of sleepers, until their time has come */
    size_t next_sighting;
    bool has_told_of_refusal;
};

/* Those that return a bool give false when memory runs out. */

bool off_cpu_init(struct off_cpu *off_cpu, const struct setup *setup,
                  const struct event_list *events, struct out *records);
void off_cpu_free(struct off_cpu *off_cpu);

/* Begins the waits of threads that sleep already: those that the events were opened on, or all that
 * the consumer knows by now. */
bool off_cpu_find_sleepers(struct off_cpu *off_cpu, uint64_t time);
bool off_cpu_find_later_sleepers(struct off_cpu *off_cpu, uint64_t time);

/* Takes each batch as it comes, which is a round before its records are applied. */
bool off_cpu_look_ahead(struct off_cpu *off_cpu, const struct out *records);

/* Takes each of the kernel's records, in time order. */
bool off_cpu_apply(struct off_cpu *off_cpu, const perch_record *record);

/* Whether it is a sample that only served the pairing. */
bool off_cpu_consumes(const struct off_cpu *off_cpu, const perch_record *record);

/* All records up to `time` have been applied. With `cuts`, the open waits are written up to it. */
bool off_cpu_reach(struct off_cpu *off_cpu, uint64_t time, bool cuts);
