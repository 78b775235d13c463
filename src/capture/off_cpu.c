#include "capture/off_cpu.h"

#include <sys/utsname.h>

#include "base/error.h"
#include "records/codec.h"

bool off_cpu_init(struct off_cpu *off_cpu, const struct setup *setup,
                  const struct event_list *events, struct out *records) {
    if (setup->off_cpu_at == SIZE_MAX)
        return true;
    const perch_event *event = events->all.items[setup->off_cpu_at];
    struct utsname host;
    off_cpu->setup = setup;
    off_cpu->records = records;
    off_cpu->waits = (struct waits){event, uname(&host) ? NULL : futex_registers_of(host.machine),
                                    setup->counters->places.kind == OF_ALL_TASKS};
    if (setup->waking_format) {
        off_cpu->waker_event = events->all.items[setup->off_cpu_at + 1];
        wakeups_use_format(&off_cpu->wakeups, setup->waking_format);
    }
    if (off_cpu->waits.follows_cpus || !(event->attr.flags & ATTR_USE_CLOCKID))
        return true;
    off_cpu->watcher = watcher_new(event->attr.clockid, event->attr.flags & ATTR_EXCLUDE_KERNEL);
    off_cpu->decoder = decoder_new(events, HOST_BIG_ENDIAN);
    off_cpu->waits.queues = &off_cpu->queues;
    return off_cpu->watcher && off_cpu->decoder;
}

void off_cpu_free(struct off_cpu *off_cpu) {
    watcher_free(off_cpu->watcher);
    for (size_t i = off_cpu->next_sighting; i < off_cpu->sightings.count; i++)
        free(off_cpu->sightings.items[i]);
    vec_free(&off_cpu->sightings);
    waits_clear(&off_cpu->waits);
    wakeups_free(&off_cpu->wakeups);
    run_queues_free(&off_cpu->queues);
    decoder_free(off_cpu->decoder);
}

/* A thread that sleeps already has no switch to begin its wait, and may never have one. */
static bool begin_wait_if_asleep(struct off_cpu *off_cpu, int32_t pid, int32_t tid, uint64_t time) {
    char state = peek_state(pid, tid);
    if (state != 'S' && state != 'D' && state != 'T')
        return true;
    if (off_cpu->watcher)
        watcher_look_now(off_cpu->watcher, pid, tid);
    return waits_begin(&off_cpu->waits, pid, tid, time);
}

bool off_cpu_find_sleepers(struct off_cpu *off_cpu, uint64_t time) {
    const struct setup *setup = off_cpu->setup;
    if (!setup || setup->counters->places.kind != OF_RUNNING_TASKS || setup->starts_disabled)
        return true;
    const struct places *places = &setup->counters->places;
    for (size_t i = 0; i < places->all.count; i += places->cpus.count)
        if (!begin_wait_if_asleep(off_cpu, places->all.items[i].pid, places->all.items[i].tid,
                                  time))
            return false;
    return true;
}

bool off_cpu_find_later_sleepers(struct off_cpu *off_cpu, uint64_t time) {
    if (!off_cpu->setup || off_cpu->waits.follows_cpus)
        return true;
    const struct machine *machine = samples_machine(off_cpu->samples);
    size_t position = 0;
    for (const struct thread *thread; (thread = machine_next_thread(machine, &position));)
        if (thread->process->program &&
            !begin_wait_if_asleep(off_cpu, thread->process->pid, thread->tid, time))
            return false;
    return true;
}

static void tell_of_refusal(struct off_cpu *off_cpu) {
    if (off_cpu->has_told_of_refusal || !watcher_was_refused(off_cpu->watcher))
        return;
    off_cpu->has_told_of_refusal = true;
    notify(off_cpu->listener,
           "sleeping threads cannot be read, so their waits have no stacks; that "
           "takes root, or kernel.yama.ptrace_scope=0 for one's own processes");
}

/* Readings are of use before their time has come, and stacks only then. */
static bool take_sightings(struct off_cpu *off_cpu) {
    sighting_list *list = &off_cpu->sightings;
    size_t first_new = list->count, kept = 0;
    bool ok = watcher_take(off_cpu->watcher, list);
    for (size_t i = off_cpu->next_sighting; i < list->count; i++) {
        struct sighting *sighting = list->items[i];
        if (i >= first_new && sighting->has_reading)
            ok &= run_queues_add_reading(&off_cpu->queues, sighting->tid, sighting->reading);
        if (sighting->is_asleep)
            list->items[kept++] = sighting;
        else
            free(sighting);
    }
    list->count = kept;
    off_cpu->next_sighting = 0;
    return ok;
}

/* It has no tid for a record that says nothing of run queues. */
static struct run_queue_event queue_event_of(const struct off_cpu *off_cpu,
                                             const perch_record *record) {
    struct run_queue_event event = {record->time, record->tid, GETS_CPU};
    if (record->type == PERF_RECORD_SAMPLE && record->event == off_cpu->waker_event) {
        event.tid = wakeups_woken_tid(&off_cpu->wakeups, record);
        event.kind = IS_WOKEN;
    } else if (record->type != PERF_RECORD_SWITCH) {
        event.tid = 0;
    } else if (record->misc & PERF_RECORD_MISC_SWITCH_OUT) {
        event.kind =
            record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? IS_PREEMPTED : FALLS_ASLEEP;
    }
    return event;
}

static int compare_times(const void *left, const void *right) {
    const struct run_queue_event *a = left, *b = right;
    return COMPARE(a->time, b->time);
}

bool off_cpu_look_ahead(struct off_cpu *off_cpu, const struct out *records) {
    if (!off_cpu->watcher)
        return true;
    tell_of_refusal(off_cpu);
    AUTO_VEC VEC(struct run_queue_event) events = {0};
    perch_record *record;
    for (size_t at = 0; next_record_of(records, &at, off_cpu->decoder, &record, NULL) > 0;) {
        struct run_queue_event event = queue_event_of(off_cpu, record);
        if (event.tid > 0 && !vec_push(&events, event))
            return false;
    }
    vec_sort(&events, compare_times);
    vec_each (event, &events)
        if (!run_queues_add_event(&off_cpu->queues, *event))
            return false;
    return take_sightings(off_cpu);
}

static bool lies_still(const struct sighting *sighting) {
    struct run_queue_reading now;
    return sighting->has_reading && peek_run_queue(sighting->pid, sighting->tid, &now) &&
           now.turns == sighting->reading.turns;
}

static bool unwind_sighting(struct off_cpu *off_cpu, const struct sighting *sighting,
                            bool with_runtime) {
    uint64_t registers[2];
    perch_record_sample sample = {.stack = sighting->stack, .stack_size = sighting->stack_size};
    peek_as_sample(&sighting->peek, registers, &sample);
    struct sleeper sleeper = {&sample, .reason = sighting->reason, peek_futex(&sighting->peek)};
    return samples_unwind_sleeper(off_cpu->samples, sighting->pid, sighting->tid, with_runtime,
                                  &sample, &sleeper.state) &&
           waits_give_stack(&off_cpu->waits, sighting->tid, &sleeper);
}

/* A runtime's frames lie outside the copy, so they count only if the thread sleeps on meanwhile. */
static bool use_sighting(struct off_cpu *off_cpu, const struct sighting *sighting) {
    if (!waits_lacks_stack(&off_cpu->waits, sighting->tid, sighting->began))
        return true;
    bool with_runtime = lies_still(sighting);
    return unwind_sighting(off_cpu, sighting, with_runtime) &&
           (!with_runtime || lies_still(sighting) || unwind_sighting(off_cpu, sighting, false));
}

static bool use_sightings(struct off_cpu *off_cpu, uint64_t time) {
    sighting_list *list = &off_cpu->sightings;
    while (off_cpu->next_sighting < list->count &&
           list->items[off_cpu->next_sighting]->ended < time) {
        AUTO_FREE struct sighting *sighting = list->items[off_cpu->next_sighting++];
        if (!use_sighting(off_cpu, sighting))
            return false;
    }
    return true;
}

static void write_ended(struct off_cpu *off_cpu) {
    const struct announcer announcer = {off_cpu->waits.event, off_cpu->records};
    for (perch_record *wait; (wait = waits_next(&off_cpu->waits));)
        announce(&announcer, wait);
}

/* Some kernels give the hit to the woken thread's events too, with the stack of whoever woke it.
 * That of a program outside the target is none of our business. */
static bool apply_wakeup(struct off_cpu *off_cpu, const perch_record *record) {
    perch_record *waker;
    if (!wakeups_apply(&off_cpu->wakeups, &off_cpu->waits, record, &waker))
        return false;
    if (!waker)
        return true;
    const struct process *process =
        machine_find_process(samples_machine(off_cpu->samples), record->pid);
    if (!process || !process->program)
        drop_user_stack(waker->sample);
    waker->sample->raw_size = 0;
    announce(&(struct announcer){off_cpu->waker_event, off_cpu->records}, waker);
    return true;
}

bool off_cpu_apply(struct off_cpu *off_cpu, const perch_record *record) {
    if (!off_cpu->setup)
        return true;
    if (!use_sightings(off_cpu, record->time))
        return false;
    if (record->type == PERF_RECORD_SAMPLE && record->event == off_cpu->waker_event)
        return apply_wakeup(off_cpu, record);
    if (record->type == PERF_RECORD_EXIT) {
        wakeups_forget_tid(&off_cpu->wakeups, record->tid);
        run_queues_forget(&off_cpu->queues, record->tid);
    }
    bool ok = waits_apply(&off_cpu->waits, record);
    write_ended(off_cpu);
    return ok;
}

bool off_cpu_consumes(const struct off_cpu *off_cpu, const perch_record *record) {
    return record->type == PERF_RECORD_SAMPLE &&
           (record->event == off_cpu->waits.event || record->event == off_cpu->waker_event);
}

bool off_cpu_reach(struct off_cpu *off_cpu, uint64_t time, bool cuts) {
    bool ok = use_sightings(off_cpu, time) && (!cuts || waits_cut(&off_cpu->waits, time));
    write_ended(off_cpu);
    return ok;
}
