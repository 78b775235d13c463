#include "capture/lookout.h"

#include <sys/mman.h>

#include "base/error.h"
#include "capture/preamble.h"
#include "capture/procfs.h"

/* Among all tasks there is mostly an idle interpreter, for which the rest should not pay. */
#define IDLE_RUNTIME_LIMIT (10 * NS_PER_SECOND)

static bool copies_stacks(const struct setup *setup) {
    vec_each (counter, &setup->counters->all)
        if (counter->attr.sample_type & PERF_SAMPLE_STACK_USER)
            return true;
    return false;
}

bool lookout_init(struct lookout *lookout, struct drain *drain,
                  const perch_capture_options *options) {
    *lookout = (struct lookout){drain, {drain->setup, drain->events}};
    return options->no_runtimes || !copies_stacks(drain->setup) ||
           (lookout->prompt.runtimes = runtimes_new(options->listener));
}

void lookout_free(struct lookout *lookout) {
    prompt_free(&lookout->prompt);
    runtimes_free(lookout->prompt.runtimes);
    lookout->prompt.runtimes = NULL;
}

int lookout_begin_batch(struct lookout *lookout, perch_error *error) {
    if (!lookout->prompt.runtimes)
        return 0;
    bool has_all_tasks = lookout->drain->setup->counters->places.kind == OF_ALL_TASKS;
    enum urgency urgency = runtimes_begin_batch(lookout->prompt.runtimes,
                                                has_all_tasks ? IDLE_RUNTIME_LIMIT : UINT64_MAX);
    lookout->drain->is_urgent = urgency != READ_NEVER;
    return prompt_switch(&lookout->prompt, urgency == READ_AT_ONCE, error);
}

static bool offer(struct lookout *lookout, const struct machine *machine,
                  const perch_record *record, enum language *language) {
    const struct process *process = machine_find_process(machine, record->pid);
    const struct mapping *mapping =
        process ? space_find(&process->maps->space, record->mmap->start) : NULL;
    return mapping && runtimes_offer(lookout->prompt.runtimes, record->pid, mapping, language);
}

int lookout_check(struct lookout *lookout, const struct machine *machine,
                  const perch_record *record, const struct announcer *announcer,
                  perch_error *error) {
    enum language language;
    if (!lookout->prompt.runtimes || !offer(lookout, machine, record, &language))
        return 0;
    uint64_t start = managed_start(language);
    if (space_find(&machine_find_process(machine, record->pid)->maps->space, start))
        return 0;
    perch_record_mmap made_up = {start,
                                 MANAGED_MAPPING_SIZE,
                                 start,
                                 managed_path(language),
                                 .protection = PROT_READ | PROT_EXEC,
                                 .flags = MAP_PRIVATE};
    announce(announcer,
             &(perch_record){PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, .pid = record->pid,
                             .tid = record->tid, .time = record->time, .mmap = &made_up});
    return lookout_begin_batch(lookout, error);
}

static void end_machine(struct machine *machine) {
    machine_free(machine);
    binary_set_free(machine->binaries);
}

int lookout_scan(struct lookout *lookout, perch_error *error) {
    const struct places *places = &lookout->drain->setup->counters->places;
    if (!lookout->prompt.runtimes || places->kind != OF_RUNNING_TASKS)
        return 0;
    CLEANUP(preamble_free) struct preamble preamble;
    struct announcer announcer = preamble_begin(&preamble, lookout->drain->events);
    CLEANUP(end_machine)
    struct machine machine = {binary_set_new(&(struct binary_search){.live = true}), .live = true};
    if (!announcer.records || !machine.binaries || !announce_tasks(&announcer, places, false) ||
        announcer.records->status < 0)
        return fail_memory(error);
    const perch_record *record;
    int status;
    while ((status = preamble_next(&preamble, &record, error)) > 0) {
        if (!machine_apply(&machine, record, NULL))
            return fail_memory(error);
        if (record->type == PERF_RECORD_MMAP2)
            offer(lookout, &machine, record, &(enum language){0});
    }
    return status < 0 ? status : lookout_begin_batch(lookout, error);
}
