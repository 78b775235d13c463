#include "profile/collector.h"

#include "base/error.h"
#include "profile/build.h"
#include "records/hybrid.h"

/* A frame as the driver has it. Its strings are told apart by where they lie, so that each is
 * hashed once, and not for each address that has it. */
struct known_frame {
    struct known_frame_key {
        const char *label, *file, *mangled;
        const struct binary *binary;
        uint32_t line, flags;
    } key;
    uint32_t id;
};

struct frame_run {
    uint32_t first, count; /* 0 until it is needed */
};

struct collector {
    perch_samples *samples;
    unsigned detail;
    const struct tagger *tagger;
    struct profile *profile;
    struct profile_origin origin;
    struct out tag;

    /* As in a profile, but with the driver's stacks and strings and the recording's events. */
    TABLE(struct profile_context) contexts;
    uint32_t last_context;
    struct map leaders; /* by the index of a counter that they carry */

    /* While the driver has a backlog, the rest and the profile belong to that. */
    char apart[CACHE_LINE];
    VEC(struct profile_row) rows;
    /* Rows plus one. Most stacks are seen in one context only, and need no hashing. */
    VEC(uint32_t) first_rows; /* by stack */
    struct map other_rows;

    /* What they became in the profile. */
    VEC(uint32_t) frames;       /* of each location in turn, innermost first */
    VEC(struct frame_run) runs; /* in those, by location */
    TABLE(struct known_frame) known_frames;
    VEC(uint32_t) nodes; /* by stack; NO_ID until it is needed */
    VEC(uint32_t) path;  /* stacks that wait for their parents */
    VEC(uint32_t) named_contexts, named_rows;
    size_t named_stack_rows, named_ticks;
    size_t awaited_rows, awaited_locations; /* the first can be named once the second are */
};

struct collector *collector_new(perch_samples *samples, const char *path,
                                const struct profile_options *options, struct profile *profile) {
    struct collector *collector = malloc(sizeof *collector);
    if (collector)
        *collector = (struct collector){
            .samples = samples,
            .detail = options->detail,
            .tagger = options->tagger,
            .profile = profile,
            .origin = {path, .first_time = UINT64_MAX},
            .tag = out_to_memory(),
        };
    return collector;
}

void collector_free(struct collector *collector) {
    if (!collector)
        return;
    vec_free(&collector->path);
    out_free(&collector->tag);
    map_free(&collector->leaders);
    table_free(&collector->contexts);
    vec_free(&collector->rows);
    vec_free(&collector->first_rows);
    map_free(&collector->other_rows);
    vec_free(&collector->frames);
    vec_free(&collector->runs);
    table_free(&collector->known_frames);
    vec_free(&collector->nodes);
    vec_free(&collector->named_contexts);
    vec_free(&collector->named_rows);
    free(collector);
}

static uint32_t find_row(struct collector *collector, struct row_key key) {
    while (collector->first_rows.count <= key.node)
        if (!vec_push(&collector->first_rows, 0))
            return NO_ID;
    uint32_t *first = &collector->first_rows.items[key.node];
    if (*first && collector->rows.items[*first - 1].key.context == key.context)
        return *first - 1;
    uint64_t packed = (uint64_t)key.node << 32 | key.context;
    uint32_t row = *first ? (uint32_t)map_get(&collector->other_rows, packed) : 0;
    if (row)
        return row - 1;
    if (!vec_push(&collector->rows, (struct profile_row){key}))
        return NO_ID;
    row = (uint32_t)collector->rows.count;
    if (!*first)
        *first = row;
    else if (!map_put(&collector->other_rows, packed, row))
        return NO_ID;
    return row - 1;
}

static bool explain_wait(struct collector *collector, struct context_key *context,
                         uint32_t *stack) {
    struct wait_story story;
    if (!samples_explain_wait(collector->samples, &story))
        return false;
    context->wait = story.reason;
    context->lock = story.lock;
    context->waker = story.waker;
    if (collector->detail & PROFILE_WAKER_STACKS)
        *stack = story.stack_with_waker;
    return true;
}

/* The sleeping part of a wait comes only when its thread runs again, so a little late. */
static bool add_tick(struct collector *collector, struct profile_tick tick, bool is_wait) {
    if (!vec_push(&collector->profile->timeline, tick))
        return false;
    if (!is_wait)
        return true;
    struct profile_tick *at = vec_last(&collector->profile->timeline);
    const struct profile_tick *first = collector->profile->timeline.items + collector->named_ticks;
    for (; at > first && at[-1].time > tick.time; at--)
        at[0] = at[-1];
    *at = tick;
    return true;
}

static bool add_charge(struct collector *collector, const struct charge *charge, bool is_wait) {
    uint32_t row = find_row(collector, (struct row_key){charge->stack, charge->context});
    if (row == NO_ID)
        return false;
    struct profile_row *sums = &collector->rows.items[row];
    sums->samples++;
    if (__builtin_add_overflow(sums->weight, charge->weight, &sums->weight))
        collector->profile->has_overflowed = true;
    return !(collector->detail & PROFILE_TIMELINE) ||
           add_tick(collector, (struct profile_tick){charge->time, charge->weight, row}, is_wait);
}

/* Not memcmp, whose wide loads would wait for the narrow stores that have just built the key. */
static bool is_same_context(const struct context_key *a, const struct context_key *b) {
    return a->comm == b->comm && a->tid == b->tid && a->event == b->event && a->cpu == b->cpu &&
           a->pid == b->pid && a->cgroup == b->cgroup && a->tag == b->tag && a->wait == b->wait &&
           a->origin == b->origin && a->lock == b->lock && a->waker == b->waker;
}

static bool add_weight(struct collector *collector, const perch_sample *sample,
                       const perch_event *event, const char *tag, uint64_t weight) {
    const perch_record *record = sample->record;
    bool has_task = collector->detail & PROFILE_THREADS && record->known & PERF_SAMPLE_TID;
    bool has_cpu = collector->detail & PROFILE_CPUS && record->known & PERF_SAMPLE_CPU;
    struct context_key context = {
        .comm = sample->comm,
        .cgroup = sample->cgroup,
        .tag = tag,
        .pid = has_task ? record->pid : -1,
        .tid = has_task ? record->tid : -1,
        .cpu = has_cpu ? (int32_t)record->cpu : -1,
        .event = event->index,
    };
    uint32_t stack = sample->stack;
    if (collector->detail & PROFILE_WAITS && !explain_wait(collector, &context, &stack))
        return false;
    if (!collector->contexts.count ||
        !is_same_context(&context, &collector->contexts.items[collector->last_context].key))
        collector->last_context = table_intern(&collector->contexts, &context);
    struct charge charge = {record->time, weight, stack, collector->last_context};
    if (charge.context == NO_ID)
        return false;
    return stack == NO_ID ? samples_add_charge(collector->samples, charge)
                          : add_charge(collector, &charge, is_off_cpu_event(sample->event));
}

/* Each other counter of a sampled group becomes a sample of its own event. */
static bool add_part(struct collector *collector, const perch_sample *sample, const char *tag,
                     uint64_t weight) {
    const perch_samples *samples = collector->samples;
    bool has_leader = !sample->counter_count || samples_want_event(samples, sample->event);
    if (has_leader && !add_weight(collector, sample, sample->event, tag, weight))
        return false;
    for (size_t i = 0; i < sample->counter_count && !samples_input(samples)->wall; i++) {
        const perch_event *event = sample->counters[i].event;
        uint64_t change = sample->counters[i].change;
        if (event == sample->event || !change || !samples_want_event(samples, event))
            continue;
        if (has_leader && !map_put_pointer(&collector->leaders, event->index, sample->event))
            return false;
        bool by_samples = text_equal(samples_unit(samples, event), "samples");
        if (!add_weight(collector, sample, event, tag, by_samples ? 1 : change))
            return false;
    }
    return true;
}

static int add_tagged_parts(struct collector *collector, const perch_sample *sample,
                            perch_error *error) {
    const struct tagger *tagger = collector->tagger;
    for (size_t part = 0;; part++) {
        uint64_t weight = sample->weight;
        collector->tag.size = 0;
        int status = tagger->tag(tagger->context, collector->samples, sample, part, &collector->tag,
                                 &weight, error);
        if (status <= 0)
            return status;
        const char *tag = out_string(&collector->tag);
        if (!tag || !(tag = pool_text(&collector->profile->strings, tag)) ||
            !add_part(collector, sample, tag, weight))
            return fail_memory(error);
    }
}

int collector_add(struct collector *collector, const perch_sample *sample, perch_error *error) {
    struct profile_origin *origin = &collector->origin;
    origin->first_time = MIN(origin->first_time, sample->record->time);
    origin->last_time = MAX(origin->last_time, sample->record->time);
    if (collector->tagger)
        return add_tagged_parts(collector, sample, error);
    return add_part(collector, sample, NULL, sample->weight) ? 0 : fail_memory(error);
}

static uint32_t add_frame_with_code(struct profile *profile, const struct location *location,
                                    const perch_frame *frame, struct frame_key key) {
    uint64_t start = frame->offset - frame->function_offset;
    struct code_origin code = code_origin_of(location->binary, start, location->key.version);
    char digits[PERCH_BUILD_ID_TEXT_SIZE];
    const char *id = code.build_id.size ? perch_build_id_format(&code.build_id, digits) : NULL;
    key.offset = frame->offset - (location->key.flags & LOCATION_RETURN ? 1 : 0);
    return profile_add_frame(profile, (struct profile_frame){key, id, .code = &code});
}

static uint32_t add_frame(struct profile *profile, struct binary *binary, struct frame_key key) {
    size_t known = profile->frames.count;
    uint32_t id = profile_add_frame(profile, (struct profile_frame){key});
    if (id != known || !binary)
        return id;
    perch_build_id build_id = binary_build_id(binary);
    char digits[PERCH_BUILD_ID_TEXT_SIZE];
    struct profile_frame whole = {key, perch_build_id_format(&build_id, digits)};
    return build_id.size ? profile_add_frame(profile, whole) : id;
}

static uint32_t name_frame(struct collector *collector, const struct location *location,
                           const perch_frame *frame) {
    bool is_mark = location->key.flags & LOCATION_MARK;
    bool has_lines = collector->detail & PROFILE_LINES;
    bool has_symbol = collector->detail & PROFILE_OVERLOADS && !frame->is_inline;
    struct frame_key key = {
        .label = frame->label,
        .binary = frame->binary,
        .binary_name = frame->binary_name,
        .file = has_lines ? frame->file : NULL,
        .mangled = has_symbol ? location->mangled : NULL,
        .line = has_lines ? frame->line : 0,
        .offset = collector->detail & PROFILE_ADDRESSES ? frame->offset : 0,
        .flags = (frame->is_inline ? FRAME_INLINE : 0) | (frame->is_kernel ? FRAME_KERNEL : 0) |
                 (frame->is_jit ? FRAME_JIT : 0) |
                 (frame->kind == PERCH_FRAME_MANAGED ? FRAME_MANAGED : 0) |
                 (is_mark ? FRAME_MARK : 0) | (frame->function || is_mark ? 0 : FRAME_UNNAMED),
    };
    bool has_bounds = frame->function || frame->function_offset || frame->kind == PERCH_FRAME_FILE;
    if (collector->detail & PROFILE_CODE && location->binary && has_bounds)
        return add_frame_with_code(collector->profile, location, frame, key);
    if (collector->detail & PROFILE_ADDRESSES)
        return add_frame(collector->profile, location->binary, key);
    struct known_frame_key known = {key.label,        key.file, key.mangled,
                                    location->binary, key.line, key.flags};
    size_t count = collector->known_frames.count;
    uint32_t at = table_intern(&collector->known_frames, &known);
    if (at == count)
        collector->known_frames.items[at].id = add_frame(collector->profile, location->binary, key);
    return at == NO_ID ? NO_ID : collector->known_frames.items[at].id;
}

static bool name_location(struct collector *collector, uint32_t id) {
    const struct location *location = samples_location(collector->samples, id);
    if (!location)
        return false;
    collector->runs.items[id] =
        (struct frame_run){(uint32_t)collector->frames.count, location->frame_count};
    for (uint32_t i = 0; i < location->frame_count; i++)
        if (!vec_push(&collector->frames, name_frame(collector, location, &location->frames[i])))
            return false;
    return true;
}

/* The node for a location's frames under `parent`. */
static uint32_t name_call(struct collector *collector, uint32_t parent, uint32_t id) {
    while (collector->runs.count <= id)
        if (!vec_push(&collector->runs, (struct frame_run){0}))
            return NO_ID;
    const struct frame_run *run = &collector->runs.items[id];
    if (!run->count && !name_location(collector, id))
        return NO_ID;
    uint32_t node = parent;
    for (uint32_t i = run->count; i--;) {
        node = profile_add_node(collector->profile, node, collector->frames.items[run->first + i]);
        if (node == NO_ID)
            break;
    }
    return node;
}

static uint32_t name_stack(struct collector *collector, const struct stack_node *stacks,
                           uint32_t stack) {
    uint32_t *nodes = collector->nodes.items;
    for (; stack != NO_ID && nodes[stack] == NO_ID; stack = stacks[stack].key.parent)
        if (!vec_push(&collector->path, stack))
            return NO_ID;
    uint32_t node = stack == NO_ID ? NO_ID : nodes[stack];
    while (collector->path.count) {
        stack = collector->path.items[--collector->path.count];
        if ((node = nodes[stack] = name_call(collector, node, stacks[stack].key.location)) == NO_ID)
            break;
    }
    return node;
}

/* The parts of an event that the filters let pass go by one name, that of the whole. */
static const char *name_of(const struct collector *collector, const perch_event *event,
                           char name[WHOLE_NAME_SIZE]) {
    if (collector->detail & PROFILE_CORE_PARTS || !is_core_event(event))
        return event->name;
    const perch_event *first = NULL;
    vec_each (part, &perch_samples_header(collector->samples)->events.all) {
        if (!same_whole_event(event, *part) || !samples_want_event(collector->samples, *part))
            continue;
        if (first)
            return whole_event_name(first, name);
        first = *part;
    }
    return event->name;
}

static uint32_t name_event(struct collector *collector, uint32_t index) {
    perch_samples *samples = collector->samples;
    const perch_event *event = perch_samples_header(samples)->events.all.items[index];
    const perch_event *leader = map_get_pointer(&collector->leaders, index);
    char name[WHOLE_NAME_SIZE], leader_name[WHOLE_NAME_SIZE];
    struct profile_event named = {
        .name = samples_input(samples)->wall ? "wall-time" : name_of(collector, event, name),
        .unit = samples_unit(samples, event),
        .leader = leader ? name_of(collector, leader, leader_name) : NULL,
    };
    return profile_add_event(collector->profile, named);
}

static bool update_origin(struct collector *collector) {
    const perch_header *header = perch_samples_header(collector->samples);
    struct profile *profile = collector->profile;
    struct profile_origin origin = collector->origin;
    origin.hostname = header->hostname;
    origin.command_line = header->command_line;
    origin.labels.items = header->labels.items;
    origin.labels.count = header->labels.count;
    origin.has_wall_clock = header->has_wall_clock;
    origin.wall_clock_offset = header->wall_clock_offset;
    if (!profile->origins.count && profile_add_origin(profile, &origin) == NO_ID)
        return false;
    profile->origins.items[0].first_time = MIN(origin.first_time, origin.last_time);
    profile->origins.items[0].last_time = origin.last_time;
    return true;
}

static bool name_contexts(struct collector *collector) {
    /* Events keep the recording's order, whichever had the first sample. */
    size_t event_count = perch_samples_header(collector->samples)->events.all.count;
    AUTO_FREE bool *has_samples = calloc(event_count + 1, sizeof(bool));
    AUTO_FREE uint32_t *events = calloc(event_count + 1, sizeof(uint32_t));
    if (!has_samples || !events)
        return false;
    vec_each (context, &collector->contexts)
        has_samples[context->key.event] = true;
    for (uint32_t i = 0; i < event_count; i++)
        if (has_samples[i] && (events[i] = name_event(collector, i)) == NO_ID)
            return false;

    while (collector->named_contexts.count < collector->contexts.count) {
        struct context_key key = collector->contexts.items[collector->named_contexts.count].key;
        key.event = events[key.event];
        if (!vec_push(&collector->named_contexts, profile_add_context(collector->profile, key)))
            return false;
    }
    return true;
}

/* Those of the rows up to `end`. */
static bool name_stacks(struct collector *collector, size_t end) {
    size_t stack_count;
    const struct stack_node *stacks = samples_stacks(collector->samples, &stack_count);
    if (!vec_reserve(&collector->nodes, stack_count))
        return false;
    while (collector->nodes.count < stack_count)
        collector->nodes.items[collector->nodes.count++] = NO_ID;
    for (size_t *i = &collector->named_stack_rows; *i < end; ++*i)
        if (name_stack(collector, stacks, collector->rows.items[*i].key.node) == NO_ID)
            return false;
    return true;
}

static bool name_rows(struct collector *collector) {
    collector->named_rows.count = 0;
    vec_each (row, &collector->rows) {
        struct row_key key = {collector->nodes.items[row->key.node],
                              collector->named_contexts.items[row->key.context]};
        uint32_t id = profile_add_samples(collector->profile, key, row->samples, row->weight);
        if (id == NO_ID || !vec_push(&collector->named_rows, id))
            return false;
    }
    struct profile_tick *ticks = collector->profile->timeline.items;
    for (size_t *i = &collector->named_ticks; *i < collector->profile->timeline.count; ++*i)
        ticks[*i].row = collector->named_rows.items[ticks[*i].row];
    return true;
}

bool collector_flush(struct collector *collector) {
    bool ok = name_stacks(collector, collector->rows.count) && update_origin(collector) &&
              name_contexts(collector) && name_rows(collector);
    collector->rows.count = collector->first_rows.count = collector->named_stack_rows = 0;
    map_free(&collector->other_rows);
    return ok;
}

/* What is left for the end runs on one core. Strings must reach the profile in one order, however
 * soon their names come, and a tagger adds its own in between. */
static bool name_stacks_early(struct collector *collector) {
    if (collector->tagger || !samples_have_names(collector->samples, collector->awaited_locations))
        return true;
    size_t end = collector->awaited_rows;
    collector->awaited_rows = collector->rows.count;
    collector->awaited_locations = samples_request_names(collector->samples);
    return name_stacks(collector, end);
}

static void prefetch_row(const struct collector *collector, uint32_t stack) {
    uint32_t row = stack < collector->first_rows.count ? collector->first_rows.items[stack] : 0;
    if (row)
        prefetch(&collector->rows.items[row - 1]);
}

static bool take_charges(void *context, const struct charge *charges, size_t count) {
    enum { AHEAD = 8 };
    struct collector *collector = context;
    for (size_t i = 0; i < count; i++) {
        uint32_t far = charges[MIN(i + AHEAD + AHEAD, count - 1)].stack;
        if (far < collector->first_rows.count)
            prefetch(&collector->first_rows.items[far]);
        prefetch_row(collector, charges[MIN(i + AHEAD, count - 1)].stack);
        if (!add_charge(collector, &charges[i], false))
            return false;
    }
    return name_stacks_early(collector);
}

static int collect(perch_samples *samples, struct collector *collector, perch_error *error) {
    enum { SAMPLES_BETWEEN_NAMINGS = 1024 };
    samples_work_ahead(samples);
    if (collector->detail & PROFILE_WAITS)
        samples_explain_waits(samples);
    if (!collector->tagger)
        samples_start_backlog(samples, (struct charge_taker){collector, take_charges});
    const perch_sample *sample;
    int status;
    for (size_t count = 1; (status = perch_samples_next(samples, &sample, error)) > 0 &&
                           (status = collector_add(collector, sample, error)) == 0;
         count++)
        if (sample->stack != NO_ID && count % SAMPLES_BETWEEN_NAMINGS == 0 &&
            !name_stacks_early(collector))
            return fail_memory(error);
    if (status == 0)
        status = samples_add_quality(samples, &collector->profile->quality, error);
    return status < 0 || collector_flush(collector) ? status : fail_memory(error);
}

int profile_read_recording(const perch_input *input, const struct profile_options *options,
                           struct profile *profile, perch_error *error) {
    perch_input lean = *input;
    lean.no_lines = !(options->detail & PROFILE_LINES);
    lean.no_stacks &= !(options->detail & PROFILE_WAITS);
    perch_samples *samples;
    int status = samples_open(NULL, &lean, options->cache, &samples, error);
    if (status < 0)
        return status;
    samples_ignore_stack_copies(samples);
    struct collector *collector = collector_new(samples, input->path, options, profile);
    status = collector ? collect(samples, collector, error) : fail_memory(error);
    perch_samples_close(samples); /* first, for a backlog may still be at work on the collector */
    collector_free(collector);
    return status;
}
