/* From a target to the pairs of a thread and a CPU on which events are opened. */
#pragma once

#include <limits.h>
#include <perch/counter.h>

#include "base/pool.h"
#include "kernel/processes.h"

struct places {
    VEC(perch_place) all; /* a thread's places are together, in the order of `cpus` */
    id_list cpus;         /* the single entry -1 when events follow their thread everywhere */
    id_list named_cpus;   /* those of `cpus` that the target names; empty if it names none */
    id_list processes;    /* those whose every thread is wanted */
    int cgroup_fd;        /* or -1 */
    perch_workload *workload;
    enum { OF_CALLER, OF_WORKLOAD, OF_RUNNING_TASKS, OF_ALL_TASKS } kind;

    struct process_search search;
    struct map known_tids;
    struct pool comms;
};

enum spread {
    BY_THREAD,    /* unless the target names CPUs */
    BY_CPU,       /* as the rings of inherited events need */
    ON_EVERY_CPU, /* even those that the target leaves out */
};

/* The caller frees the places even after a failure. */
int places_resolve(struct places *places, const perch_target *target, enum spread spread,
                   perch_error *error);
void places_free(struct places *places);

/* Appends the threads and processes that the target has gained. */
int places_add_new_threads(struct places *places, perch_error *error);

/* Says so if a search by name, user or descent had to pass over some processes. */
void places_tell_of_forbidden(const struct places *places, const perch_listener *listener);

/* Appends a list of numbers such as "12,15". `what` names one of them in a message. */
int parse_ids(const char *list, const char *what, id_list *ids, perch_error *error);

/* Whether a list such as "0,2-3" holds `cpu`. */
bool cpu_list_has(const char *list, int32_t cpu);

/* Leaves `mount` as it is when cgroups are not mounted. */
void find_cgroup_mount(char mount[PATH_MAX]);

/* Whether a task still runs or waits: a zombie does not. */
bool task_is_alive(int32_t tid);

/* The letter for a task's state, as ps shows it, or 0 if there is no such task. */
char task_state(int32_t tid);
