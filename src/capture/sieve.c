#include "capture/sieve.h"

#include "base/error.h"
#include "base/text.h"

enum { KERNEL_NAME_LENGTH = 15 };

static bool number_lanes(struct sieve *sieve, const perch_counters *counters) {
    size_t cpu_count = counters->places.cpus.count;
    vec_each (counter, &counters->all) {
        for (size_t place = 0; place < counter->slots.count; place++) {
            uint64_t id = slot_id(&counter->slots.items[place]);
            if (id && !map_put(&sieve->lane_by_id, id, sieve->lane_count + place % cpu_count + 1))
                return false;
        }
        sieve->lane_count += cpu_count;
    }
    return true;
}

static bool copy_list(char **copy, const char *list) {
    return !list || (*copy = strdup(list));
}

int sieve_init(struct sieve *sieve, const struct setup *setup, const perch_capture_options *options,
               perch_error *error) {
    if (setup->counters->places.kind == OF_ALL_TASKS && !options->include_self)
        sieve->own_pid = getpid();
    if (!copy_list(&sieve->thread_names, options->exclude_threads) ||
        !copy_list(&sieve->process_names, options->exclude_processes) ||
        (setup->has_late_threads && !number_lanes(sieve, setup->counters)))
        return fail_memory(error);
    return parse_ids(options->exclude_tids, "thread", &sieve->tids, error);
}

void sieve_free(struct sieve *sieve) {
    vec_free(&sieve->tids);
    free(sieve->thread_names);
    free(sieve->process_names);
    map_free(&sieve->lane_by_id);
    map_free(&sieve->id_by_thread_and_lane);
}

static uint64_t key_of(int32_t tid, uint64_t lane) {
    return lane << 32 | (uint32_t)tid;
}

static void forget_thread(struct sieve *sieve, int32_t tid) {
    for (size_t lane = 1; lane <= sieve->lane_count; lane++)
        map_remove(&sieve->id_by_thread_and_lane, key_of(tid, lane));
}

bool sieve_is_double(struct sieve *sieve, const perch_record *record) {
    uint64_t lane = map_get(&sieve->lane_by_id, record->id);
    if (!lane || record->type == PERF_RECORD_LOST)
        return false;
    uint64_t key = key_of(record->running_tid ? record->running_tid : record->tid, lane);
    uint64_t first_id = map_get(&sieve->id_by_thread_and_lane, key);
    if (first_id && first_id != record->id)
        return true;
    map_put(&sieve->id_by_thread_and_lane, key, record->id);

    /* An EXIT record's double is still to come, so each thread is forgotten one exit late. */
    if (record->type == PERF_RECORD_EXIT) {
        forget_thread(sieve, sieve->last_exited);
        sieve->last_exited = record->tid;
    } else if (record->type == PERF_RECORD_FORK) {
        forget_thread(sieve, record->tid);
    }
    return false;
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

bool sieve_excludes(const struct sieve *sieve, const struct ledger *ledger,
                    const perch_record *record) {
    if (record->type != PERF_RECORD_SAMPLE && !is_switch(record))
        return false;
    return (sieve->own_pid && record->pid == sieve->own_pid) || has_id(&sieve->tids, record->tid) ||
           (sieve->thread_names &&
            is_listed(sieve->thread_names, ledger_thread_name(ledger, record->tid))) ||
           (sieve->process_names &&
            is_listed(sieve->process_names, ledger_process_name(ledger, record->pid)));
}
