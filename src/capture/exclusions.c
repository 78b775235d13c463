#include "capture/exclusions.h"

#include "base/error.h"
#include "base/text.h"
#include "records/codec.h"

enum { KERNEL_NAME_LENGTH = 15 };

static bool number_lanes(struct exclusions *exclusions, const perch_counters *counters) {
    size_t cpu_count = counters->places.cpus.count;
    vec_each (counter, &counters->all) {
        for (size_t place = 0; place < counter->slots.count; place++) {
            uint64_t id = slot_id(&counter->slots.items[place]);
            if (id && !map_put(&exclusions->lane_by_id, id,
                               exclusions->lane_count + place % cpu_count + 1))
                return false;
        }
        exclusions->lane_count += cpu_count;
    }
    return true;
}

static bool copy_list(char **copy, const char *list) {
    return !list || (*copy = strdup(list));
}

/* A workload joins at its exec. */
static bool list_target(struct exclusions *exclusions, const struct setup *setup) {
    exclusions->counters = setup->counters;
    vec_each (place, &setup->counters->places.all)
        if (!setup->starts_at_exec &&
            !map_put(&exclusions->pid_by_tid, (uint32_t)place->tid, (uint32_t)place->pid))
            return false;
    return true;
}

int exclusions_init(struct exclusions *exclusions, const struct setup *setup,
                    const perch_capture_options *options, perch_error *error) {
    if (setup->counters->places.kind == OF_ALL_TASKS && !options->include_self)
        exclusions->own_pid = getpid();
    exclusions->follows_children = !options->no_inherit;
    if ((setup->whole_cpu_count && !list_target(exclusions, setup)) ||
        !copy_list(&exclusions->thread_names, options->exclude_threads) ||
        !copy_list(&exclusions->process_names, options->exclude_processes) ||
        (setup->has_late_threads && !number_lanes(exclusions, setup->counters)))
        return fail_memory(error);
    return parse_ids(options->exclude_tids, "thread", &exclusions->tids, error);
}

void exclusions_free(struct exclusions *exclusions) {
    vec_free(&exclusions->tids);
    free(exclusions->thread_names);
    free(exclusions->process_names);
    map_free(&exclusions->pid_by_tid);
    map_free(&exclusions->lane_by_id);
    map_free(&exclusions->id_by_thread_and_lane);
}

static uint64_t key_of(int32_t tid, uint64_t lane) {
    return lane << 32 | (uint32_t)tid;
}

static void forget_thread(struct exclusions *exclusions, int32_t tid) {
    for (size_t lane = 1; lane <= exclusions->lane_count; lane++)
        map_remove(&exclusions->id_by_thread_and_lane, key_of(tid, lane));
}

bool exclusions_is_duplicate(struct exclusions *exclusions, const perch_record *record) {
    uint64_t lane = map_get(&exclusions->lane_by_id, record->id);
    if (!lane || record->type == PERF_RECORD_LOST)
        return false;
    uint64_t key = key_of(record->running_tid ? record->running_tid : record->tid, lane);
    uint64_t first_id = map_get(&exclusions->id_by_thread_and_lane, key);
    if (first_id && first_id != record->id)
        return true;
    map_put(&exclusions->id_by_thread_and_lane, key, record->id);

    /* An EXIT record's double is still to come, so each thread is forgotten one exit late. */
    if (record->type == PERF_RECORD_EXIT) {
        forget_thread(exclusions, exclusions->last_exited);
        exclusions->last_exited = record->tid;
    } else if (record->type == PERF_RECORD_FORK) {
        forget_thread(exclusions, record->tid);
    }
    return false;
}

bool exclusions_is_foreign(const struct exclusions *exclusions, const perch_record *record) {
    if (!exclusions->counters || !record->event || record->type >= RECORD_FIRST_USER_TYPE ||
        record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES ||
        !exclusions->counters->all.items[record->event->index].whole_cpus)
        return false;
    uint64_t pid = map_get(&exclusions->pid_by_tid, (uint32_t)record->tid);
    return !pid || pid != (uint32_t)record->pid;
}

bool exclusions_follow_target(struct exclusions *exclusions, const perch_record *record) {
    if (!exclusions->counters)
        return true;
    if (record->type == PERF_RECORD_EXIT)
        map_remove(&exclusions->pid_by_tid, (uint32_t)record->tid);
    /* A thread that calls exec takes the number of its process. */
    bool joins = (record->type == PERF_RECORD_FORK && exclusions->follows_children) ||
                 (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC);
    return !joins || record->pid <= 0 ||
           map_put(&exclusions->pid_by_tid, (uint32_t)record->tid, (uint32_t)record->pid);
}

/* The kernel keeps only the start of a long name. */
static bool is_listed(const char *list, const char *name) {
    for (struct span item; text_next_item(&list, ',', &item);) {
        item.length = MIN(item.length, MAX(strlen(name), KERNEL_NAME_LENGTH));
        if (span_equals(item, name))
            return true;
    }
    return false;
}

bool exclusions_have_task(const struct exclusions *exclusions, const struct machine *machine,
                          const perch_record *record) {
    if ((exclusions->own_pid && record->pid == exclusions->own_pid) ||
        has_id(&exclusions->tids, record->tid))
        return true;
    const struct thread *thread =
        exclusions->thread_names ? machine_find_thread(machine, record->tid) : NULL;
    const struct process *process =
        exclusions->process_names ? machine_find_process(machine, record->pid) : NULL;
    return (thread && is_listed(exclusions->thread_names, thread->comm)) ||
           (process && process->comm && is_listed(exclusions->process_names, process->comm));
}

bool exclusions_match(const struct exclusions *exclusions, const struct machine *machine,
                      const perch_record *record) {
    return (record->type == PERF_RECORD_SAMPLE || is_switch(record)) &&
           exclusions_have_task(exclusions, machine, record);
}
