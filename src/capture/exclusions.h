/* Which of the kernel's records a capture leaves out. Zeroed, it keeps all. */
#pragma once

#include "capture/setup.h"
#include "machine/machine.h"

struct exclusions {
    id_list tids;
    char *thread_names, *process_names; /* lists, or NULL */
    int32_t own_pid;                    /* 0 unless we are to be left out */

    /* A thread that got our events twice writes each record twice. A lane is one event on one CPU,
     * and of a thread's ids in a lane only the first to be seen counts. */
    struct map lane_by_id, id_by_thread_and_lane;
    size_t lane_count;
    int32_t last_exited;

    /* Where an event samples whole CPUs, the others' records tell which threads are the target's.
     */
    const perch_counters *counters; /* NULL if none does */
    struct map pid_by_tid;
    bool follows_children;
};

/* The caller frees the exclusions even after a failure. */
int exclusions_init(struct exclusions *exclusions, const struct setup *setup,
                    const perch_capture_options *options, perch_error *error);
void exclusions_free(struct exclusions *exclusions);

/* It must see all of the kernel's records, in order. */
bool exclusions_is_duplicate(struct exclusions *exclusions, const perch_record *record);

/* Whether it comes from a whole CPU while a task outside the target ran there. The second must see
 * all other records, in order, and returns false when memory runs out. */
bool exclusions_is_foreign(const struct exclusions *exclusions, const perch_record *record);
bool exclusions_follow_target(struct exclusions *exclusions, const perch_record *record);

/* Whether the record's task was excluded. */
bool exclusions_have_task(const struct exclusions *exclusions, const struct machine *machine,
                          const perch_record *record);

/* Whether it is a sample or a switch of a task that was excluded. */
bool exclusions_match(const struct exclusions *exclusions, const struct machine *machine,
                      const perch_record *record);

static inline bool is_switch(const perch_record *record) {
    return record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
}
