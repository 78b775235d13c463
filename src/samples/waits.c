#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "samples/driver.h"

void wait_state_free(struct wait_state *state) {
    sched_trace_free(&state->trace);
    table_free(&state->wakers);
    vec_free(&state->clues);
    map_free(&state->joined_stacks);
    pool_free(&state->names);
    vec_free(&state->path);
}

static int finish_trace(perch_samples *samples, perch_error *error) {
    struct sched_trace *trace = &samples->waits.trace;
    samples->waits.has_finished = true;
    if (trace->waits.endless_count)
        notify(samples->input.listener,
               "left out %" PRIu64 " wait%s whose end is not in the recording%s",
               trace->waits.endless_count, plural(trace->waits.endless_count),
               trace->has_switch_records || trace->has_seen_idle
                   ? ""
                   : "; give perf record --switch-events or -a");
    return sched_trace_finish(trace) ? 1 : fail_memory(error);
}

/* Returns 1, with or without a record. A pipe's events are known only once its samples begin. */
static int feed_trace(perch_samples *samples, const perch_record **record, perch_error *error) {
    struct wait_state *state = &samples->waits;
    const perch_header *header = samples->source.header;
    int status = samples->source.next(samples->source.context, record, error);
    if (status == 0 && state->trace.waits.event) {
        *record = NULL;
        return finish_trace(samples, error);
    }
    if (status <= 0)
        return status;
    if (!state->has_looked && (*record)->type == PERF_RECORD_SAMPLE) {
        state->has_looked = true;
        if (!sched_trace_start(&state->trace, &header->events, header->arch))
            return fail_memory(error);
    }
    return !state->trace.waits.event || sched_trace_apply(&state->trace, record)
               ? 1
               : fail_memory(error);
}

int wait_state_next(perch_samples *samples, const perch_record **record, perch_error *error) {
    while (!(*record = waits_next(&samples->waits.trace.waits))) {
        int status = samples->waits.has_finished ? 0 : feed_trace(samples, record, error);
        if (status <= 0 || *record)
            return status;
    }
    return 1;
}

const perch_record *wait_state_cut(struct wait_state *state, const struct filter *filter,
                                   const perch_record *wait, bool splits) {
    bool is_rest = state->rest == wait;
    state->rest = NULL;
    state->is_runnable = false;
    state->ended = wait->time;
    state->began = wait->time - MIN(wait->time, wait->sample->period);
    uint64_t start = MAX(state->began, filter->time.first),
             end = MIN(wait->time, filter->time.last);
    if (!wait->sample->period || wait->sample->period > wait->time)
        return wait;
    if (start >= end)
        return NULL;
    uint64_t woken = MIN(MAX(wait->time - MIN(wait->time, wait->sample->weight), start), end);
    if (splits && (is_rest || woken == start)) {
        state->is_runnable = true;
        start = woken;
    } else if (splits && woken < end) {
        state->rest = wait;
        end = woken;
    }
    if (end - start == wait->sample->period)
        return wait;
    perch_record *part = record_borrow(&state->part, wait);
    part->time = end;
    part->sample->period = end - start;
    part->sample->weight = end - woken;
    return part;
}

static bool add_leaf(struct chain *chain, enum mark mark) {
    if (!vec_reserve(&chain->calls, chain->calls.count + 1))
        return false;
    struct call *calls = chain->calls.items;
    memmove(calls + 1, calls, chain->calls.count++ * sizeof *calls);
    calls[0] = (struct call){mark, LOCATION_MARK};
    return true;
}

/* "[off-cpu]" stands for a stack that is missing, or for the kernel's part of one that was read
 * while the thread slept. A wait for a CPU ends in a mark that says so. */
bool wait_state_mark(const struct wait_state *state, struct chain *chain,
                     const perch_record *wait) {
    if (chain->calls.count == 1 && !chain->calls.items[0].ip)
        chain->calls.items[0] = (struct call){MARK_OFF_CPU, LOCATION_MARK};
    else if (misc_wait_note(wait->misc) && perch_record_privilege(wait) == PERCH_IN_USER &&
             !add_leaf(chain, MARK_OFF_CPU))
        return false;
    if (wait->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
        return add_leaf(chain, MARK_PREEMPTED);
    return !state->is_runnable || add_leaf(chain, MARK_RUNNABLE);
}

bool wait_state_keep_waker(perch_samples *samples, const perch_record *record) {
    const struct chain *chain = &samples->chain;
    struct waker waker = {(int32_t)record->sample->weight, record->tid, samples->thread->comm,
                          record->time, .context = misc_wait_note(record->misc)};
    struct stack_origin origin = samples_origin(samples, record->time);
    waker.stack = stacks_intern(&samples->stacks, &origin, chain->calls.items, chain->calls.count);
    uint32_t id = table_intern(&samples->waits.wakers, &waker.key);
    if (waker.stack == NO_ID || id == NO_ID)
        return false;
    samples->waits.wakers.items[id] = waker;
    return true;
}

/* A binary's data follows its code, whose mapping may be all that is recorded. */
static const struct mapping *code_before(const struct space *space, uint64_t address) {
    enum { MOST_MAPPINGS_BETWEEN = 8 };
    const uint64_t largest_binary = UINT64_C(4) << 30;
    size_t end = space_search(space, address);
    for (size_t i = end; i-- && end - i <= MOST_MAPPINGS_BETWEEN;) {
        const struct mapping *mapping = &space->mappings.items[i];
        if (mapping->executable && mapping->binary->key.kind == BINARY_FILE)
            return address - mapping->start < largest_binary ? mapping : NULL;
    }
    return NULL;
}

/* `location` is NULL for an address that can be in no binary. */
static bool locate_variable(perch_samples *samples, const struct process *process, uint64_t address,
                            struct location **location) {
    const struct mapping *code = code_before(&process->maps->space, address);
    uint32_t id = code ? locations_intern(&samples->locations, code->binary,
                                          mapping_offset(code, address), VERSION_OF_VARIABLES, 0)
                       : NO_ID;
    *location = id == NO_ID ? NULL : locations_get(&samples->locations, id);
    return !code || *location;
}

bool wait_state_hit_lock(perch_samples *samples, const perch_record *wait) {
    struct location *location;
    return !wait->sample->address ||
           locate_variable(samples, samples->thread->process, wait->sample->address, &location);
}

const char *samples_name_lock(perch_samples *samples, uint64_t address) {
    struct location *location;
    if (!locate_variable(samples, samples->thread->process, address, &location) ||
        (location && !locations_frames(&samples->locations, location)))
        return NULL;
    const perch_frame *variable = location && location->frames->function ? location->frames : NULL;
    AUTO_OUT struct out name = out_to_memory();
    if (variable)
        out_text(&name, variable->function);
    if (variable && variable->function_offset)
        out_format(&name, "+0x%" PRIx64, variable->function_offset);
    out_format(&name, variable ? " (0x%" PRIx64 ")" : "0x%" PRIx64, address);
    const char *text = out_string(&name);
    return text ? pool_text(&samples->waits.names, text) : NULL;
}

const struct wait_clues *samples_wait_clues(perch_samples *samples) {
    struct wait_state *state = &samples->waits;
    while (state->clues.count <= state->whole_stack)
        if (!vec_push(&state->clues, (struct known_clues){0}))
            return NULL;
    struct known_clues *known = &state->clues.items[state->whole_stack];
    bool wants_more = !known->is_known;
    for (uint32_t stack = state->whole_stack; wants_more && stack != NO_ID;
         stack = samples_node(samples, stack)->key.parent) {
        struct location *location = samples_leaf(samples, stack);
        const perch_frame *frames = locations_frames(&samples->locations, location);
        if (!frames)
            return NULL;
        /* Without its callers, the scheduler's own function would pass for a stack without clues.
         */
        bool is_alone = samples_node(samples, stack)->key.parent == NO_ID;
        for (uint32_t i = 0; wants_more && i < location->frame_count; i++)
            wants_more = wait_clues_add(&known->clues,
                                        is_alone && frames[i].is_kernel ? NULL : frames[i].function,
                                        frames[i].is_kernel);
    }
    known->is_known = true;
    return &known->clues;
}

static bool is_in(const struct location *location, bool (*test)(const char *function)) {
    const char *function = location->frames[location->frame_count - 1].function;
    return function && location->key.flags & LOCATION_KERNEL && test(function);
}

/* Lists the waker's locations in state->path, innermost first. An interrupt has nothing to do with
 * the code that it met, so that is left out. */
static bool list_waker_stack(perch_samples *samples, const struct waker *waker,
                             bool *is_interrupt) {
    struct wait_state *state = &samples->waits;
    *is_interrupt = waker->context != WOKEN_BY_TASK;
    state->path.count = 0;
    for (uint32_t stack = waker->stack; stack != NO_ID;
         stack = samples_node(samples, stack)->key.parent) {
        struct location *location = samples_leaf(samples, stack);
        if (*is_interrupt && !(location->key.flags & LOCATION_KERNEL))
            break;
        if (!locations_frames(&samples->locations, location) || !vec_push(&state->path, location))
            return false;
        if (*is_interrupt && is_in(location, is_interrupt_entry))
            break;
        if (waker->context == WOKEN_IN_SOFT_INTERRUPT && is_in(location, runs_own_soft_interrupt))
            *is_interrupt = false;
    }
    return true;
}

static uint32_t append_path(perch_samples *samples, uint32_t stack) {
    uint32_t mark = locations_intern(&samples->locations, NULL, MARK_WOKEN, 0, LOCATION_MARK);
    stack = mark == NO_ID ? NO_ID : stacks_add_call(&samples->stacks, stack, mark);
    for (size_t i = samples->waits.path.count; i-- && stack != NO_ID;) {
        const struct location *location = samples->waits.path.items[i];
        if (!(location->matches & MATCHES_HIDE))
            stack = stacks_add_call(&samples->stacks, stack, location->id);
    }
    return stack;
}

static const char *name_waker(perch_samples *samples, const struct waker *waker) {
    char name[64];
    snprintf(name, sizeof name, "%d:%.32s", waker->tid,
             waker->comm[0] == ':' ? "[unknown]" : waker->comm);
    return pool_text(&samples->waits.names, name);
}

static bool explain_waker(perch_samples *samples, struct wait_story *story) {
    struct wait_state *state = &samples->waits;
    uint32_t id = table_find(&state->wakers, &samples->sample.record->tid);
    const struct waker *waker = id == NO_ID ? NULL : &state->wakers.items[id];
    if (!waker || waker->time < state->began || waker->time > state->ended)
        return true;
    uint64_t pair = (uint64_t)samples->sample.stack << 32 | waker->stack;
    uint32_t joined = (uint32_t)map_get(&state->joined_stacks, pair) - 1;
    bool is_interrupt = false;
    if ((joined == NO_ID || waker->context != WOKEN_BY_TASK) &&
        !list_waker_stack(samples, waker, &is_interrupt))
        return false;
    if (joined == NO_ID && ((joined = append_path(samples, samples->sample.stack)) == NO_ID ||
                            !map_put(&state->joined_stacks, pair, joined + UINT64_C(1))))
        return false;
    story->stack_with_waker = joined;
    story->waker = is_interrupt ? "[interrupt]" : name_waker(samples, waker);
    return story->waker;
}

bool samples_explain_wait(perch_samples *samples, struct wait_story *story) {
    const perch_record *record = samples->sample.record;
    *story = (struct wait_story){WAIT_RUNNING, .stack_with_waker = samples->sample.stack};
    if (!is_off_cpu_event(record->event))
        return true;
    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT || samples->waits.is_runnable) {
        story->reason = samples->waits.is_runnable ? WAIT_RUNNABLE : WAIT_PREEMPTED;
        return true;
    }
    const struct wait_clues *clues = samples_wait_clues(samples);
    if (!clues)
        return false;
    unsigned known = misc_wait_note(record->misc);
    story->reason = wait_clues_reason(clues, known <= WAIT_OTHER ? known : WAIT_OTHER);
    if (record->sample->address && wait_clues_allow_futex(clues) && story->reason != WAIT_CHILD &&
        !(story->lock = samples_name_lock(samples, record->sample->address)))
        return false;
    return explain_waker(samples, story);
}

void samples_explain_waits(perch_samples *samples) {
    samples->waits.explains = true;
}

void samples_keep_wakers(perch_samples *samples) {
    samples->waits.keeps_wakers = true;
}
