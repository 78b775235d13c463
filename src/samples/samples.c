/* The driver: records in, and ordered, unwound, filtered samples out. */
#include "base/error.h"
#include "base/pages.h"
#include "base/threads.h"
#include "samples/driver.h"

static void forget_thread(void *unwinder, uint64_t serial) {
    unwinder_forget(unwinder, serial);
}

static bool start_pipeline(perch_samples *samples) {
    const perch_input *input = &samples->input;
    const perch_header *header = samples->source.header;
    struct binary_search search = {
        .symfs = input->symfs,
        .kallsyms = input->kallsyms,
        .vmlinux = input->vmlinux,
        .debug_dirs = input->debug_dirs,
        .debuginfod = input->debuginfod,
        .live = samples->source.live,
        .os_release = header->os_release,
        .kallsyms_text = header->kallsyms,
        .listener = input->listener,
    };
    samples->binaries = binary_set_new(&search);
    samples->unwinder = unwinder_new(header->arch ? header->arch : "", !input->no_stitch);
    samples->machine =
        (struct machine){samples->binaries, samples->source.live, forget_thread, samples->unwinder};
    samples->stacks.machine = &samples->machine;
    samples->stacks.locations = &samples->locations;
    if (!samples->binaries || !samples->unwinder)
        return false;
    vec_each (table, &header->name_tables)
        if (!binary_set_add_table(samples->binaries, *table) ||
            !vec_push(&samples->source_tables, (struct source_table){*table}))
            return false;
    return true;
}

static int next_from_reader(void *reader, const perch_record **record, perch_error *error) {
    return perch_reader_next(reader, record, error);
}

static int open_reader(perch_samples *samples, perch_error *error) {
    const perch_input *input = &samples->input;
    if (input->more_paths && input->more_paths[0])
        return fail(
            error, PERCH_INVALID,
            "this output has one clock and one set of processes, so it takes one recording");
    perch_reader_options options = {sizeof options, input->listener, .strict = input->strict};
    int status = perch_reader_open(input->path ? input->path : "perf.data", &options,
                                   &samples->reader, error);
    if (status < 0)
        return status;
    samples->source =
        (struct source){samples->reader, next_from_reader, perch_reader_header(samples->reader)};
    return 0;
}

int samples_open_source(const struct source *source, const perch_input *input,
                        perch_samples **result, perch_error *error) {
    perch_samples *samples = calloc_present(1, sizeof *samples);
    if (!samples)
        return fail_memory(error);
    int status = load_options(&samples->input, input, error);
    input = &samples->input;
    unsigned wants = (input->no_inline ? 0 : NAME_INLINES) | (input->no_lines ? 0 : NAME_LINES);
    locations_init(&samples->locations, wants, source && source->live);
    if (status == 0)
        status = filter_init(&samples->filter, input, error);
    if (status == 0)
        status = weights_init(&samples->weights, &samples->filter, error);
    if (source)
        samples->source = *source;
    else if (status == 0)
        status = open_reader(samples, error);
    if (status == 0 && !start_pipeline(samples))
        status = fail_memory(error);
    if (status < 0) {
        perch_samples_close(samples);
        return status;
    }
    *result = samples;
    return 0;
}

int perch_samples_open(const perch_input *input, perch_samples **samples, perch_error *error) {
    return samples_open_source(NULL, input, samples, error);
}

void perch_samples_close(perch_samples *samples) {
    if (!samples)
        return;
    locations_free(&samples->locations);
    if (samples->binaries)
        binary_set_flush_warnings(samples->binaries);
    stacks_free(&samples->stacks);
    machine_free(&samples->machine);
    unwinder_free(samples->unwinder);
    binary_set_free(samples->binaries);
    vec_each (used, &samples->source_tables)
        if (used->is_ours)
            name_table_free(used->table);
    vec_free(&samples->source_tables);
    weights_free(&samples->weights);
    filter_free(&samples->filter);
    chain_free(&samples->chain);
    vec_free(&samples->frames);
    map_free(&samples->cuts);
    perch_reader_close(samples->reader);
    free(samples);
}

unsigned samples_naming_jobs(const perch_samples *samples) {
    /* Downloads stay on the caller's thread, where their progress can be shown. */
    return samples->input.debuginfod ? 1 : threads_wanted(samples->input.jobs);
}

void samples_name_ahead(perch_samples *samples) {
    /* One more would take turns with the caller, who is the bottleneck. */
    locations_name_ahead(&samples->locations, samples_naming_jobs(samples) - 1);
}

perch_header *perch_samples_header(perch_samples *samples) {
    return samples->source.header;
}

static bool apply_mmap(perch_samples *samples, const perch_record *record) {
    const char *path = record->mmap->path;
    bool is_jitdump = is_jitdump_path(path);
    if (is_jitdump && !samples->source.live && !locations_name_all(&samples->locations))
        return false;
    stacks_note_mapping(&samples->stacks, is_jitdump || record->pid <= 0);
    return machine_apply_mmap(
        &samples->machine, record,
        header_find_build_id(samples->source.header, machine_listed_path(path)));
}

static bool apply_ksymbol(perch_samples *samples, const perch_record_ksymbol *symbol) {
    if (symbol->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
        return true;
    /* Earlier addresses get their names first, so that these do not depend on thread timing. */
    if (!samples->source.live && !locations_name_all(&samples->locations))
        return false;
    struct binary *kernel = machine_kernel(&samples->machine);
    return kernel && binary_add_ksymbol(kernel, symbol->start, symbol->length, symbol->name);
}

static bool apply_record(perch_samples *samples, const perch_record *record) {
    samples->thread = NULL;
    if (!record->body)
        return true;
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return apply_mmap(samples, record);
    case PERF_RECORD_KSYMBOL:
        return apply_ksymbol(samples, record->ksymbol);
    case PERF_RECORD_LOST:
        samples->lost_records += record->lost->count;
        return true;
    case PERF_RECORD_LOST_SAMPLES:
        if (!(record->misc & MISC_LOST_TO_FILTER))
            samples->lost_samples += record->lost->count;
        return true;
    default:
        return machine_apply_task(&samples->machine, record);
    }
}

static bool find_thread(perch_samples *samples, const perch_record *record) {
    int32_t pid = record->known & PERF_SAMPLE_TID ? record->pid : -1;
    int32_t tid = record->known & PERF_SAMPLE_TID ? record->tid : -1;
    const struct thread *last = samples->thread;
    if (!last || last->tid != tid || last->process->pid != pid)
        samples->thread = machine_thread(&samples->machine, pid, tid);
    return samples->thread;
}

/* A wait without a stack is a frame of its own. A wait for a CPU ends in one that says so. */
static bool mark_wait(struct chain *chain, const perch_record *record) {
    if (chain->calls.count == 1 && !chain->calls.items[0].ip)
        chain->calls.items[0] = (struct call){MARK_OFF_CPU, LOCATION_MARK};
    if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT))
        return true;
    if (!vec_reserve(&chain->calls, chain->calls.count + 1))
        return false;
    struct call *calls = chain->calls.items;
    memmove(calls + 1, calls, chain->calls.count++ * sizeof *calls);
    calls[0] = (struct call){MARK_PREEMPTED, LOCATION_MARK};
    return true;
}

static bool find_chain(perch_samples *samples, const perch_record *record) {
    struct chain *chain = &samples->chain;
    if (samples->input.no_stacks
            ? !chain_of_leaf(chain, record)
            : !chain_of_sample(chain, record, samples->thread, samples->unwinder))
        return false;
    return !is_off_cpu_event(record->event) || mark_wait(chain, record);
}

/* 1 if the sampled address passes the filters, 0 if not, and -1 when memory runs out. */
static int code_passes(perch_samples *samples, const perch_record *record) {
    if (!samples->input.binaries && !samples->input.functions)
        return 1;
    struct location *leaf = stacks_locate(&samples->stacks, samples->thread->process, record->time,
                                          samples->chain.calls.items[0]);
    const perch_frame *frames = leaf ? locations_frames(&samples->locations, leaf) : NULL;
    return frames ? filter_passes_code(&samples->filter, frames, leaf->frame_count) : -1;
}

static bool count_cut(perch_samples *samples, uint32_t stack, perch_stack_state state) {
    uint32_t outermost = stack;
    for (uint32_t parent; (parent = samples_node(samples, stack)->key.parent) != NO_ID;
         stack = parent)
        outermost = stack;
    uint64_t key = (uint64_t)samples_node(samples, outermost)->key.location << 8 | state;
    return map_put(&samples->cuts, key, map_get(&samples->cuts, key) + 1);
}

static bool keep_stack(perch_samples *samples, const perch_record *record) {
    struct chain *chain = &samples->chain;
    bool shows_cut = chain->state >= PERCH_STACK_CUT && !samples->input.no_stacks;
    if (shows_cut && !vec_push(&chain->calls, (struct call){MARK_CUT, LOCATION_MARK}))
        return false;
    uint32_t stack = stacks_intern(&samples->stacks, samples->thread, record->time,
                                   chain->calls.items, chain->calls.count);
    if (stack == NO_ID || (shows_cut && !count_cut(samples, stack, chain->state)))
        return false;
    samples->stacks.nodes.items[stack].samples++;
    samples->by_state[chain->state]++;

    samples->sample.stack = stack;
    samples->sample.state = chain->state;
    return true;
}

/* Returns 1 if samples->sample is to be delivered, and 0 if the filters drop it. */
static int resolve_sample(perch_samples *samples, const perch_record *record, perch_error *error) {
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
    wanted = code_passes(samples, record);
    return wanted < 0 || (wanted && !keep_stack(samples, record)) ? fail_memory(error) : wanted;
}

int samples_step(perch_samples *samples, const perch_record **record, const perch_sample **sample,
                 perch_error *error) {
    *sample = NULL;
    int status = samples->source.next(samples->source.context, record, error);
    if (status == 0)
        return weights_check(&samples->weights, samples->source.header, error);
    if (status < 0)
        return status;
    if ((*record)->type != PERF_RECORD_SAMPLE || !(*record)->event)
        return apply_record(samples, *record) ? 1 : fail_memory(error);
    status = resolve_sample(samples, *record, error);
    if (status > 0)
        *sample = &samples->sample;
    return status < 0 ? status : 1;
}

int perch_samples_next(perch_samples *samples, const perch_sample **sample, perch_error *error) {
    const perch_record *record;
    int status;
    while ((status = samples_step(samples, &record, sample, error)) > 0 && !*sample)
        continue;
    return status;
}

int samples_chain(perch_samples *samples, const uint64_t **chain, perch_error *error) {
    if (!chain_store(&samples->chain, samples->sample.record))
        return fail_memory(error);
    *chain = samples->chain.stored.items;
    return (int)samples->chain.stored.count;
}

const char *samples_comm(perch_samples *samples, int32_t tid) {
    const struct thread *thread = map_get_pointer(&samples->machine.threads, (uint32_t)tid);
    return thread ? thread->comm : NULL;
}
