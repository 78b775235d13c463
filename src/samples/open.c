/* Putting the pipeline together, and taking it apart. */
#include "base/error.h"
#include "base/pages.h"
#include "base/threads.h"
#include "perfdata/reader.h"
#include "samples/driver.h"

static void forget_thread(void *unwinder, uint64_t serial) {
    unwinder_forget(unwinder, serial);
}

static size_t branches_in(const perch_node *capabilities) {
    for (const perch_node *item = capabilities ? capabilities->first : NULL; item;
         item = item->next)
        if (text_equal(perch_node_member(item, "name")->text, "branches"))
            return strtoul(perch_node_member(item, "value")->text, NULL, 10);
    return 0;
}

/* How many branches the recorded CPU keeps, or 0 if the recording does not say. */
static size_t branch_depth(const perch_header *header) {
    enum { CPU_PMU_CAPABILITIES = 28, PMU_CAPABILITIES = 31 };
    const perch_feature *one = perch_header_feature(header, CPU_PMU_CAPABILITIES);
    const perch_feature *many = perch_header_feature(header, PMU_CAPABILITIES);
    size_t depth = one ? branches_in(one->content) : 0;
    for (const perch_node *pmu = many && many->content ? many->content->first : NULL; pmu;
         pmu = pmu->next)
        depth = MAX(depth, branches_in(perch_node_member(pmu, "capabilities")));
    return depth;
}

static bool start_pipeline(perch_samples *samples, struct image_cache *cache) {
    const perch_input *input = &samples->input;
    const perch_header *header = samples->source.header;
    struct binary_search search = {
        .symfs = input->symfs,
        .kallsyms = input->kallsyms,
        .vmlinux = input->vmlinux,
        .debug_dirs = input->debug_dirs,
        .debuginfod = input->debuginfod,
        .live = samples->source.live,
        .may_map = input->handles_sigbus && !samples->source.live,
        .author = header->author,
        .os_release = header->os_release,
        .kallsyms_text = header->kallsyms,
        .listener = input->listener,
        .cache = cache,
        .managed = samples->source.managed,
    };
    samples->binaries = binary_set_new(&search);
    samples->unwinder = unwinder_new(header->arch ? header->arch : "", !input->no_stitch);
    samples->machine =
        (struct machine){samples->binaries, samples->source.live, forget_thread, samples->unwinder};
    samples->chain.branch_depth = branch_depth(header);
    samples->chain.runtimes = samples->source.runtimes;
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

static struct source source_of(perch_reader *reader) {
    return (struct source){reader, next_from_reader, perch_reader_header(reader)};
}

static perch_reader_options reader_options(const perch_input *input) {
    return (perch_reader_options){sizeof(perch_reader_options), input->listener,
                                  .strict = input->strict};
}

static int open_reader(perch_samples *samples, perch_error *error) {
    const perch_input *input = &samples->input;
    if (input->more_paths && input->more_paths[0])
        return fail(
            error, PERCH_INVALID,
            "this output has one clock and one set of processes, so it takes one recording");
    perch_reader_options options = reader_options(input);
    int status = perch_reader_open(input->path ? input->path : "perf.data", &options,
                                   &samples->reader, error);
    if (status == 0)
        samples->source = source_of(samples->reader);
    return status;
}

int samples_open(const struct source *source, const perch_input *input, struct image_cache *cache,
                 perch_samples **result, perch_error *error) {
    perch_samples *samples = calloc_present(1, sizeof *samples);
    if (!samples)
        return fail_memory(error);
    int status = load_options(&samples->input, input, error);
    if (input_has_patterns(&samples->input))
        samples->input.no_stacks = samples->input.no_lines = false;
    input = &samples->input;
    unsigned wants = (input->no_inline ? 0 : NAME_INLINES) | (input->no_lines ? 0 : NAME_LINES) |
                     (input->no_demangle ? NAME_MANGLED : 0);
    locations_init(&samples->locations, wants, source && source->live, &samples->filter.patterns);
    if (status == 0)
        status = filter_init(&samples->filter, input, error);
    if (status == 0)
        status = weights_init(&samples->weights, &samples->filter, error);
    if (source)
        samples->source = *source;
    else if (status == 0)
        status = open_reader(samples, error);
    if (status == 0 && !start_pipeline(samples, cache))
        status = fail_memory(error);
    if (status == 0 && samples->source.preview.jobs > 1)
        samples->lookahead = lookahead_new(samples);
    if (status < 0) {
        perch_samples_close(samples);
        return status;
    }
    *result = samples;
    return 0;
}

int perch_samples_open(const perch_input *input, perch_samples **samples, perch_error *error) {
    return samples_open(NULL, input, NULL, samples, error);
}

int perch_samples_open_reader(perch_reader *reader, const perch_input *input,
                              perch_samples **samples, perch_error *error) {
    struct source source = source_of(reader);
    int status = samples_open(&source, input, NULL, samples, error);
    if (status < 0)
        perch_reader_close(reader);
    else
        (*samples)->reader = reader;
    return status;
}

int perch_samples_open_fd(int fd, const perch_input *given, perch_samples **samples,
                          perch_error *error) {
    perch_input input;
    int status = load_options(&input, given, error);
    if (status < 0)
        return status;
    perch_reader_options options = reader_options(&input);
    perch_reader *reader;
    status = perch_reader_open_fd(fd, &options, &reader, error);
    return status < 0 ? status : perch_samples_open_reader(reader, &input, samples, error);
}

static void close_stages(perch_samples *samples) {
    backlog_free(samples->backlog);
    lookahead_free(samples->lookahead);
    locations_free(&samples->locations);
    if (samples->binaries)
        binary_set_flush_warnings(samples->binaries);
    stacks_free(&samples->stacks);
    machine_free(&samples->machine);
    unwinder_free(samples->unwinder);
}

static void close_rest(perch_samples *samples) {
    vec_each (used, &samples->source_tables)
        if (used->is_ours)
            name_table_free(used->table);
    vec_free(&samples->source_tables);
    weights_free(&samples->weights);
    filter_free(&samples->filter);
    chain_free(&samples->chain);
    wait_state_free(&samples->waits);
    vec_free(&samples->frames);
    map_free(&samples->counts.cuts);
    perch_reader_close(samples->reader);
    free(samples);
}

void perch_samples_close(perch_samples *samples) {
    if (!samples)
        return;
    close_stages(samples);
    binary_set_free(samples->binaries);
    close_rest(samples);
}

struct binary_set *samples_close_keeping_binaries(perch_samples *samples) {
    struct binary_set *binaries = samples->binaries;
    close_stages(samples);
    close_rest(samples);
    return binaries;
}

unsigned samples_naming_jobs(const perch_samples *samples) {
    /* Downloads stay on the caller's thread, where their progress can be shown. */
    return samples->input.debuginfod ? 1 : threads_wanted(samples->input.jobs);
}

void samples_name_ahead(perch_samples *samples) {
    /* One more would take turns with the caller, who is the bottleneck. */
    locations_name_ahead(&samples->locations, samples_naming_jobs(samples) - 1);
}

static bool peek_at_reader(void *reader, uint64_t position, const perch_record **record,
                           const struct hollow **hollow) {
    return reader_peek(reader, position, record, hollow);
}

static int stack_from_reader(void *reader, perch_error *error) {
    return reader_give_stack(reader, error);
}

void samples_work_ahead(perch_samples *samples) {
    samples_name_ahead(samples);
    perch_reader *reader = samples->reader;
    if (!reader || threads_wanted(samples->input.jobs) < 2)
        return;
    reader_read_ahead(reader);
    /* Waits that are made of the scheduler's samples take their stacks along, out of turn. */
    if (reader->stack_need != STACK_FILLED || !reader_can_peek(reader) || samples->input.wall ||
        samples_naming_jobs(samples) < 2)
        return;
    samples->source.preview = (struct preview){reader, &reader->position, peek_at_reader,
                                               stack_from_reader, samples_naming_jobs(samples)};
    /* Without the memory, the caller unwinds. */
    if ((samples->lookahead = lookahead_new(samples)))
        reader->stack_need = STACK_ON_REQUEST;
}

void samples_start_backlog(perch_samples *samples, struct charge_taker taker) {
    const perch_input *input = &samples->input;
    /* Without the memory, each stack is interned at once. */
    if (!samples->backlog && !filter_looks_at_code(input) && !input_has_patterns(input) &&
        !input->wall)
        samples->backlog = backlog_new(samples, taker, samples_naming_jobs(samples) > 1);
}

bool samples_end_backlog(perch_samples *samples) {
    if (samples->backlog && !backlog_settle(samples->backlog))
        return false;
    backlog_free(samples->backlog);
    samples->backlog = NULL;
    return true;
}

perch_header *perch_samples_header(perch_samples *samples) {
    return samples->source.header;
}

const perch_input *samples_input(const perch_samples *samples) {
    return &samples->input;
}

struct machine *samples_machine(perch_samples *samples) {
    return &samples->machine;
}

void samples_skip_stacks(perch_samples *samples, size_t event_count) {
    if (!filter_looks_at_code(&samples->input) && !input_has_patterns(&samples->input))
        samples->stackless_events = event_count;
}

void samples_give_records_only(perch_samples *samples) {
    samples->gives_records_only = true;
}

void samples_keep_no_stacks(perch_samples *samples) {
    samples->keeps_no_stacks = samples->waits.keeps_wakers = true;
}

void samples_give_calls_only(perch_samples *samples) {
    samples->keeps_no_stacks = !input_has_patterns(&samples->input);
}

void samples_ignore_stack_copies(perch_samples *samples) {
    if (samples->reader)
        reader_need_stacks(samples->reader, samples->input.no_stacks ? STACK_NONE : STACK_FILLED,
                           samples->input.handles_sigbus);
}

bool samples_want_event(const perch_samples *samples, const perch_event *event) {
    return filter_passes_event(&samples->filter, event);
}

bool samples_want_task(const perch_samples *samples, const perch_record *record) {
    return filter_passes_task(&samples->filter, record);
}

const char *samples_unit(const perch_samples *samples, const perch_event *event) {
    return weights_unit(&samples->weights, event);
}
