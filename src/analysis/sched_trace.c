#include "analysis/sched_trace.h"

#include "base/text.h"

/* In sched_switch's prev_state. The bit that marks a preemption lies above these in all kernels. */
enum { ASLEEP_OR_DEAD = 0xff, DEAD = 0x30 };

static perch_event *find_tracepoint(const struct event_list *events, const char *system,
                                    const char *name) {
    vec_each (event, &events->all) {
        const perch_format_info *info =
            (*event)->format ? perch_format_get_info((*event)->format) : NULL;
        if (info && info->system && text_equal(info->system, system) &&
            text_equal(info->name, name))
            return *event;
    }
    return NULL;
}

/* simpleperf samples the tracepoint, and stores no format for it. */
static bool samples_every_switch(const perch_event *event) {
    const struct attr *attr = &event->attr;
    bool is_switch = attr->type == PERF_TYPE_SOFTWARE
                         ? attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES
                         : text_equal(event->name, "sched:sched_switch");
    return is_switch && attr->period == 1 && !(attr->flags & ATTR_FREQ);
}

static perch_event *find_switch_event(struct sched_trace *trace, const struct event_list *events) {
    perch_event *counted = NULL;
    vec_each (event, &events->all) {
        if (is_off_cpu_event(*event))
            return NULL;
        trace->has_switch_records |= ((*event)->attr.flags & ATTR_CONTEXT_SWITCH) != 0;
        counted = samples_every_switch(*event) ? *event : counted;
    }
    perch_event *traced = find_tracepoint(events, "sched", "sched_switch");
    return traced || !trace->has_switch_records ? traced : counted;
}

static bool relabel(perch_event *event, const char *name) {
    event->attr.type = PERF_TYPE_SOFTWARE;
    event->attr.config = PERF_COUNT_SW_DUMMY;
    return event_rename(event, name);
}

/* Without its exit or a stack, there is no telling whether the thread is still in the call. */
static void find_futex_calls(struct sched_trace *trace, const struct event_list *events) {
    static const char *const names[] = {"uaddr", "op", "val"};
    trace->futex_exit = find_tracepoint(events, "syscalls", "sys_exit_futex");
    if (trace->futex_exit || trace->waits.event->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
        trace->futex_entry = find_tracepoint(events, "syscalls", "sys_enter_futex");
    for (size_t i = 0; trace->futex_entry && i < COUNT_OF(names); i++)
        trace->futex_arguments[i] = perch_format_find_field(trace->futex_entry->format, names[i]);
}

/* sched_wakeup may come on the woken thread's CPU, so it tells only when. */
static bool find_wakeups(struct sched_trace *trace, const struct event_list *events) {
    perch_event *waking = find_tracepoint(events, "sched", "sched_waking");
    trace->knows_wakers = waking;
    trace->waking = waking ? waking : find_tracepoint(events, "sched", "sched_wakeup");
    if (trace->waking)
        wakeups_use_format(&trace->wakeups, trace->waking->format);
    return !waking || relabel(waking, WAKER_EVENT);
}

bool sched_trace_start(struct sched_trace *trace, const struct event_list *events,
                       const char *arch) {
    const uint64_t needed = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    perch_event *event = find_switch_event(trace, events);
    if (!event || (event->attr.sample_type & needed) != needed)
        return true;
    /* A task's own events end with it, and their last switch then never comes. */
    trace->waits = (struct waits){event, futex_registers_of(arch), .follows_cpus = true};
    if (event->format) {
        trace->running = perch_format_find_field(event->format, "prev_pid");
        trace->state = perch_format_find_field(event->format, "prev_state");
        trace->next = perch_format_find_field(event->format, "next_pid");
    }
    find_futex_calls(trace, events);
    return find_wakeups(trace, events) && relabel(event, "offcpu-time");
}

static bool apply_switch(struct sched_trace *trace, const perch_record *record) {
    struct waits *waits = &trace->waits;
    if (!wakeups_learn_tid(&trace->wakeups, record, field_number(trace->running, record)) ||
        !waits_apply(waits, record))
        return false;
    if (trace->has_switch_records)
        return true;
    trace->has_seen_idle |= record->tid == 0;
    uint64_t state = field_number(trace->state, record);
    if (record->tid > 0 && !(state & DEAD) &&
        !waits_switch_out(waits, record, !(state & ASLEEP_OR_DEAD)))
        return false;
    int32_t next = wakeups_our_tid(&trace->wakeups, field_number(trace->next, record));
    return waits_switch_in(waits, next, record->time);
}

static bool apply_futex_call(struct sched_trace *trace, const perch_record *record) {
    const perch_field *const *fields = trace->futex_arguments;
    struct futex_call call = {0};
    if (record->event == trace->futex_entry)
        call = futex_call_of(field_number(fields[0], record), field_number(fields[1], record),
                             field_number(fields[2], record));
    waits_note_running(&trace->waits, record->tid);
    return waits_note_futex(&trace->waits, record, call);
}

bool sched_trace_apply(struct sched_trace *trace, const perch_record **result) {
    const perch_record *record = *result;
    const perch_event *event = record->event;
    trace->last_time = MAX(trace->last_time, record->time);
    if (record->type != PERF_RECORD_SAMPLE || !event)
        return waits_apply(&trace->waits, record);
    if (event == trace->waits.event) {
        *result = NULL;
        return apply_switch(trace, record);
    }
    if (event == trace->futex_entry || event == trace->futex_exit)
        return apply_futex_call(trace, record);
    if (event != trace->waking)
        return true;
    perch_record *waker;
    bool ok = wakeups_apply(&trace->wakeups, &trace->waits, record, &waker);
    *result = trace->knows_wakers ? waker : NULL;
    return ok;
}

bool sched_trace_finish(struct sched_trace *trace) {
    bool sees_ends =
        trace->has_switch_records || trace->has_seen_idle || !trace->waits.endless_count;
    return !sees_ends || waits_cut(&trace->waits, trace->last_time);
}

void sched_trace_free(struct sched_trace *trace) {
    waits_clear(&trace->waits);
    wakeups_free(&trace->wakeups);
}
