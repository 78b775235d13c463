/* The driver: records in, and ordered, unwound, filtered samples out. */
#include <errno.h>
#include <poll.h>

#include "base/clock.h"
#include "base/error.h"
#include "samples/driver.h"

static bool is_mapping(const perch_record *record) {
    return record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;
}

/* Whether it gives new meanings to addresses that are mapped already. */
static bool renames_code(const perch_record *record) {
    if (record->type == PERF_RECORD_KSYMBOL)
        return !(record->ksymbol->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
    return is_mapping(record) && is_jitdump_path(record->mmap->path);
}

const perch_build_id *samples_listed_id(const perch_samples *samples, const perch_record *record) {
    return is_mapping(record) ? header_find_build_id(samples->source.header,
                                                     machine_listed_path(record->mmap->path))
                              : NULL;
}

static bool prepare_backlog(perch_samples *samples, const perch_record *record, bool in_place) {
    /* The lists of generated code are sought as its addresses are met, while its process lives. */
    if (record->type == PERCH_RECORD_FINISHED_ROUND && samples->source.live)
        return backlog_pass(samples->backlog);
    if (in_place)
        return backlog_settle(samples->backlog);
    const struct process *process =
        is_mapping(record) ? machine_find_process(&samples->machine, record->pid) : NULL;
    return !process || backlog_allow_change(samples->backlog, process->maps);
}

static bool apply_record(perch_samples *samples, const perch_record *record) {
    samples->thread = NULL;
    bool renames = record->body && renames_code(record);
    /* A mapped ip may then mean something else, even though its space keeps its id. */
    bool in_place =
        renames || (is_mapping(record) && (record->pid <= 0 || is_kernel_mapping(record)));
    if (samples->backlog && !prepare_backlog(samples, record, in_place))
        return false;
    if (!record->body)
        return true;
    quality_count_record(&samples->counts, record);
    /* Earlier addresses get their names first, so that these do not depend on thread timing. */
    if (renames && !samples->source.live && !locations_name_all(&samples->locations))
        return false;
    if (is_mapping(record))
        stacks_note_mapping(&samples->stacks, in_place);
    const perch_build_id *listed = samples_listed_id(samples, record);
    if (!machine_apply(&samples->machine, record, listed))
        return false;
    /* perf lists the binaries that were hit. A core is idle until the first records are in order.
     */
    if (listed && in_place && samples->locations.thread_count && !samples->stackless_events &&
        !samples->gives_records_only)
        binary_set_expect_kernel(samples->binaries);
    return true;
}

static inline bool find_thread(perch_samples *samples, const perch_record *record) {
    int32_t pid = record->known & PERF_SAMPLE_TID ? record->pid : -1;
    int32_t tid = record->known & PERF_SAMPLE_TID ? record->tid : -1;
    const struct thread *last = samples->thread;
    if (!last || last->tid != tid || last->process->pid != pid)
        samples->thread = machine_thread(&samples->machine, pid, tid);
    return samples->thread;
}

static bool find_chain(perch_samples *samples, const perch_record *record) {
    struct chain *chain = &samples->chain;
    if (samples->input.no_stacks
            ? !chain_of_leaf(chain, record)
            : !chain_of_sample(chain, record, samples->thread, samples->unwinder))
        return false;
    return !is_off_cpu_event(record->event) || wait_state_mark(&samples->waits, chain, record);
}

/* 1 if the sampled address passes the filters, 0 if not, and -1 when memory runs out. */
static int code_passes(perch_samples *samples, const perch_record *record) {
    if (!filter_looks_at_code(&samples->input))
        return 1;
    struct stack_origin origin = samples_origin(samples, record->time);
    struct location *leaf = stacks_locate(&samples->stacks, &origin, samples->chain.calls.items[0]);
    const perch_frame *frames = leaf ? locations_frames(&samples->locations, leaf) : NULL;
    return frames ? filter_passes_code(&samples->filter, frames, leaf->frame_count) : -1;
}

/* Likewise for the whole stack, which is counted if it passes. */
static int keep_stack(perch_samples *samples, const perch_record *record) {
    struct chain *chain = &samples->chain;
    bool shows_cut = chain->state >= PERCH_STACK_CUT && !samples->input.no_stacks;
    if (shows_cut && !vec_push(&chain->calls, (struct call){MARK_CUT, LOCATION_MARK}))
        return -1;
    if (samples->backlog) {
        samples->sample.stack = NO_ID;
        quality_count_sample(&samples->counts, &samples->sample);
        return backlog_add_stack(samples->backlog, samples->thread, record->time, chain) ? 1 : -1;
    }
    struct stack_origin origin = samples_origin(samples, record->time);
    uint32_t stack =
        stacks_intern(&samples->stacks, &origin, chain->calls.items, chain->calls.count);
    struct filtered_stack shown = {stack};
    const struct patterns *patterns = &samples->filter.patterns;
    if (stack == NO_ID || (patterns->given && !stacks_filter(&samples->stacks, stack, &shown)))
        return -1;
    if (shown.stack == NO_ID || !patterns_pass(patterns, shown.matches))
        return 0;
    samples->stacks.nodes.items[shown.stack].samples++;
    samples->sample.stack = shown.stack;
    samples->waits.whole_stack = stack;
    if (is_off_cpu_event(record->event) && !wait_state_hit_lock(samples, record))
        return -1;
    quality_count_sample(&samples->counts, &samples->sample);
    return quality_count_cut(samples, stack, chain->state) ? 1 : -1;
}

/* Returns 1 if samples->sample is to be delivered, and 0 if the filters drop it. */
static int resolve_sample(perch_samples *samples, const perch_record *record, perch_error *error) {
    if (samples->filter.awaits_origin)
        filter_set_origin(&samples->filter, record->time);
    samples->sample.record = record;
    samples->sample.event = record->event;
    int wanted = weights_apply(&samples->weights, samples->source.header, &samples->sample, error);
    if (wanted < 0 || !filter_passes_task(&samples->filter, record))
        return MIN(wanted, 0);
    /* A sample that is dropped is still unwound, because a later stack may be joined to it. */
    bool needs_stack = record->event->index >= samples->stackless_events;
    if (!find_thread(samples, record) || (needs_stack && !find_chain(samples, record)))
        return fail_memory(error);
    if (!wanted || !filter_passes_moment(&samples->filter, record, samples->thread->comm))
        return 0;
    samples->sample.comm = samples->thread->comm;
    samples->sample.cgroup = map_get_pointer(&samples->machine.cgroups, record->sample->cgroup);
    if (!needs_stack)
        return 1;
    samples->sample.state = samples->chain.state;
    wanted = code_passes(samples, record);
    if (wanted > 0 && !samples->keeps_no_stacks)
        wanted = keep_stack(samples, record);
    return wanted < 0 ? fail_memory(error) : wanted;
}

/* A waker explains another thread's wait, whatever the filters say of its own. */
static int resolve_waker(perch_samples *samples, const perch_record *record, perch_error *error) {
    if (!samples_end_backlog(samples))
        return fail_memory(error);
    if (samples->waits.explains && (!find_thread(samples, record) || !find_chain(samples, record) ||
                                    !wait_state_keep_waker(samples, record)))
        return fail_memory(error);
    return samples->waits.keeps_wakers || samples->input.events
               ? resolve_sample(samples, record, error)
               : 0;
}

/* `record` becomes the part of the wait that is delivered. */
static int resolve_wait(perch_samples *samples, const perch_record **record, bool splits,
                        perch_error *error) {
    if (!samples_end_backlog(samples))
        return fail_memory(error);
    const perch_record *wait = *record;
    if (samples->filter.awaits_origin)
        filter_set_origin(&samples->filter, wait->time - MIN(wait->time, wait->sample->period));
    const perch_record *part = wait_state_cut(&samples->waits, &samples->filter, wait, splits);
    return part ? resolve_sample(samples, *record = part, error) : 0;
}

static inline int next_record(perch_samples *samples, const perch_record **record,
                              perch_error *error) {
    return samples->input.wall && !samples->source.live ? wait_state_next(samples, record, error)
                                                        : samples_read(samples, record, error);
}

static inline int step(perch_samples *samples, bool splits_waits, const perch_record **record,
                       const perch_sample **sample, perch_error *error) {
    *sample = NULL;
    const perch_record *rest = *record = samples->waits.rest;
    int status = rest ? 1 : next_record(samples, record, error);
    if (status == 0)
        return weights_check(&samples->weights, samples->source.header, error);
    if (status < 0)
        return status;
    if ((*record)->type != PERF_RECORD_SAMPLE || !(*record)->event)
        return apply_record(samples, *record) ? 1 : fail_memory(error);
    if (samples->gives_records_only)
        status = 0;
    else if (is_off_cpu_event((*record)->event))
        status = resolve_wait(samples, record, splits_waits || rest, error);
    else if (is_waker_event((*record)->event))
        status = resolve_waker(samples, *record, error);
    else
        status = resolve_sample(samples, *record, error);
    if (status > 0)
        *sample = &samples->sample;
    return status < 0 ? status : 1;
}

int perch_samples_next_record(perch_samples *samples, const perch_record **record,
                              const perch_sample **sample, perch_error *error) {
    return step(samples, false, record, sample, error);
}

int perch_samples_next(perch_samples *samples, const perch_sample **sample, perch_error *error) {
    const perch_record *record;
    int status;
    while ((status = step(samples, true, &record, sample, error)) > 0 && !*sample)
        continue;
    return status;
}

int perch_samples_wait(perch_samples *samples, int timeout_ms, const perch_sample **sample,
                       perch_error *error) {
    uint64_t start = clock_ns(CLOCK_MONOTONIC);
    int status;
    while ((status = perch_samples_next(samples, sample, error)) == -EAGAIN) {
        int64_t left = timeout_ms - (int64_t)((clock_ns(CLOCK_MONOTONIC) - start) / NS_PER_MS);
        struct pollfd source = {samples->source.fd, POLLIN};
        if (poll(&source, 1, timeout_ms < 0 ? -1 : (int)MAX(left, 0)) <= 0)
            break;
    }
    return status;
}

bool samples_add_charge(perch_samples *samples, struct charge charge) {
    return backlog_add_charge(samples->backlog, charge);
}

size_t samples_count_calls(const perch_samples *samples) {
    if (samples->keeps_no_stacks)
        return samples->chain.calls.count;
    size_t count = 0;
    for (uint32_t at = samples->sample.stack; at != NO_ID; count++) {
        bool is_cut_mark =
            count && samples_is_cut_mark(samples, samples_node(samples, at)->key.location);
        if (is_cut_mark)
            break;
        at = samples_node(samples, at)->key.parent;
    }
    return count;
}

bool samples_locate_calls(perch_samples *samples, size_t count, uint32_t *locations) {
    if (samples->keeps_no_stacks) {
        struct stack_origin origin = samples_origin(samples, samples->sample.record->time);
        return stacks_locate_calls(&samples->stacks, &origin, samples->chain.calls.items, count,
                                   locations);
    }
    for (uint32_t at = samples->sample.stack; count--; at = samples_node(samples, at)->key.parent)
        *locations++ = samples_node(samples, at)->key.location;
    return true;
}

int samples_chain(perch_samples *samples, perch_record_sample *stored, perch_error *error) {
    if (!chain_store(&samples->chain, samples->sample.record))
        return fail_memory(error);
    stored->ip = chain_ip(&samples->chain, samples->sample.record);
    stored->chain = samples->chain.stored.items;
    stored->chain_count = samples->chain.stored.count;
    return 0;
}

bool samples_unwind_sleeper(perch_samples *samples, int32_t pid, int32_t tid, bool lies_still,
                            perch_record_sample *sample, perch_stack_state *state) {
    perch_record record = {PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
                           HOST_BIG_ENDIAN,    .known = PERF_SAMPLE_TID,
                           .pid = pid,         .tid = tid,
                           .sample = sample};
    struct chain *chain = &samples->chain;
    if (!find_thread(samples, &record) ||
        !chain_of_sleeper(chain, &record, samples->thread, samples->unwinder, lies_still))
        return false;
    sample->ip = chain_ip(chain, &record);
    sample->chain = chain->stored.items;
    sample->chain_count = chain->stored.count;
    *state = chain->state;
    return true;
}

const char *samples_comm(perch_samples *samples, int32_t tid) {
    const struct thread *thread = machine_find_thread(&samples->machine, tid);
    return thread ? thread->comm : NULL;
}
