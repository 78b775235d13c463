/* A profile from one recording: weights are summed by stack of addresses, and named afterwards. */
#include "base/error.h"
#include "profile/build.h"
#include "samples/driver.h"

struct collector {
    perch_samples *samples;
    unsigned detail;
    const struct tagger *tagger;
    struct profile *profile;
    struct profile_origin origin;
    struct out tag;

    /* As in a profile, but with the driver's stacks and strings and the recording's events. */
    TABLE(struct profile_context) contexts;
    VEC(struct profile_row) rows;
    /* Rows plus one. Most stacks are seen in one context only, and need no hashing. */
    VEC(uint32_t) first_rows; /* by stack */
    struct map other_rows;
    uint32_t last_context;
    struct map leaders; /* by the index of a counter that they carry */

    /* What they became in the profile. */
    VEC(uint32_t) frames;       /* of each location in turn, innermost first */
    VEC(uint32_t) first_frames; /* by location; NO_ID until it is needed */
    VEC(uint32_t) nodes, named_contexts, named_rows;
};

static void collector_free(struct collector *collector) {
    perch_samples_close(collector->samples);
    out_free(&collector->tag);
    map_free(&collector->leaders);
    table_free(&collector->contexts);
    vec_free(&collector->rows);
    vec_free(&collector->first_rows);
    map_free(&collector->other_rows);
    vec_free(&collector->frames);
    vec_free(&collector->first_frames);
    vec_free(&collector->nodes);
    vec_free(&collector->named_contexts);
    vec_free(&collector->named_rows);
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
    if (!collector->contexts.count ||
        memcmp(&context, &collector->contexts.items[collector->last_context], sizeof context) != 0)
        collector->last_context = table_intern(&collector->contexts, &context);
    struct row_key key = {sample->stack, collector->last_context};
    uint32_t row = key.context == NO_ID ? NO_ID : find_row(collector, key);
    if (row == NO_ID)
        return false;
    struct profile_row *sums = &collector->rows.items[row];
    sums->samples++;
    collector->profile->has_overflowed |=
        __builtin_add_overflow(sums->weight, weight, &sums->weight);
    return !(collector->detail & PROFILE_TIMELINE) ||
           vec_push(&collector->profile->timeline,
                    (struct profile_tick){record->time, weight, row});
}

/* Each other counter of a sampled group becomes a sample of its own event. */
static bool add_part(struct collector *collector, const perch_sample *sample, const char *tag,
                     uint64_t weight) {
    const perch_samples *samples = collector->samples;
    bool has_leader =
        !sample->counter_count || filter_passes_event(&samples->filter, sample->event);
    if (has_leader && !add_weight(collector, sample, sample->event, tag, weight))
        return false;
    for (size_t i = 0; i < sample->counter_count && !samples->input.wall; i++) {
        const perch_event *event = sample->counters[i].event;
        uint64_t change = sample->counters[i].change;
        if (event == sample->event || !change || !filter_passes_event(&samples->filter, event))
            continue;
        if (has_leader && !map_put_pointer(&collector->leaders, event->index, sample->event))
            return false;
        if (!add_weight(collector, sample, event, tag,
                        samples->weights.kind == BY_SAMPLES ? 1 : change))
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

static int collect(struct collector *collector, perch_error *error) {
    struct profile_origin *origin = &collector->origin;
    origin->first_time = UINT64_MAX;
    const perch_sample *sample;
    int status;
    while ((status = perch_samples_next(collector->samples, &sample, error)) > 0) {
        origin->first_time = MIN(origin->first_time, sample->record->time);
        origin->last_time = MAX(origin->last_time, sample->record->time);
        if (collector->tagger)
            status = add_tagged_parts(collector, sample, error);
        else if (!add_part(collector, sample, NULL, sample->weight))
            status = fail_memory(error);
        if (status < 0)
            break;
    }
    origin->first_time = MIN(origin->first_time, origin->last_time);
    return status;
}

static uint32_t name_frame(struct collector *collector, const struct location *location,
                           const perch_frame *frame) {
    bool is_mark = location->key.flags & LOCATION_MARK;
    bool has_lines = collector->detail & PROFILE_LINES;
    struct frame_key key = {
        .label = frame->label,
        .binary = frame->binary,
        .binary_name = frame->binary_name,
        .file = has_lines ? frame->file : NULL,
        .line = has_lines ? frame->line : 0,
        .offset = collector->detail & PROFILE_ADDRESSES ? frame->offset : 0,
        .flags = (frame->is_inline ? FRAME_INLINE : 0) | (frame->is_kernel ? FRAME_KERNEL : 0) |
                 (frame->is_jit ? FRAME_JIT : 0) | (is_mark ? FRAME_MARK : 0) |
                 (frame->function || is_mark ? 0 : FRAME_UNNAMED),
    };
    size_t known = collector->profile->frames.count;
    uint32_t id = profile_add_frame(collector->profile, (struct profile_frame){key});
    if (id != known || !location->binary)
        return id;
    perch_build_id build_id = binary_build_id(location->binary);
    char digits[PERCH_BUILD_ID_TEXT_SIZE];
    struct profile_frame whole = {key, perch_build_id_format(&build_id, digits)};
    return build_id.size ? profile_add_frame(collector->profile, whole) : id;
}

/* The node for a location's frames under `parent`. */
static uint32_t name_call(struct collector *collector, uint32_t parent,
                          const struct location *location) {
    uint32_t *first = &collector->first_frames.items[location->id];
    if (*first == NO_ID) {
        *first = (uint32_t)collector->frames.count;
        for (uint32_t i = 0; i < location->frame_count; i++)
            if (!vec_push(&collector->frames,
                          name_frame(collector, location, &location->frames[i])))
                return NO_ID;
    }
    uint32_t node = parent;
    for (uint32_t i = location->frame_count; i--;) {
        node = profile_add_node(collector->profile, node, collector->frames.items[*first + i]);
        if (node == NO_ID)
            break;
    }
    return node;
}

static bool name_stacks(struct collector *collector) {
    perch_samples *samples = collector->samples;
    while (collector->first_frames.count < samples->locations.all.count)
        if (!vec_push(&collector->first_frames, NO_ID))
            return false;
    for (uint32_t stack = 0; stack < samples->stacks.nodes.count; stack++) {
        uint32_t parent = samples_node(samples, stack)->key.parent;
        uint32_t node =
            name_call(collector, parent == NO_ID ? NO_ID : collector->nodes.items[parent],
                      samples_leaf(samples, stack));
        if (node == NO_ID || !vec_push(&collector->nodes, node))
            return false;
    }
    return true;
}

static uint32_t name_event(struct collector *collector, uint32_t index) {
    const perch_samples *samples = collector->samples;
    const perch_event *event = samples->source.header->events.all.items[index];
    const perch_event *leader = map_get_pointer(&collector->leaders, index);
    struct profile_event named = {
        .name = samples->input.wall ? "wall-time" : event->name,
        .unit = weights_unit(&samples->weights, event),
        .leader = leader ? leader->name : NULL,
    };
    return profile_add_event(collector->profile, named);
}

static bool name_contexts(struct collector *collector) {
    const perch_header *header = perch_samples_header(collector->samples);
    struct profile_origin *origin = &collector->origin;
    origin->hostname = header->hostname;
    origin->command_line = header->command_line;
    origin->labels.items = header->labels.items;
    origin->labels.count = header->labels.count;
    origin->has_wall_clock = header->has_wall_clock;
    origin->wall_clock_offset = header->wall_clock_offset;
    uint32_t origin_id = profile_add_origin(collector->profile, origin);

    /* Events keep the recording's order, whichever had the first sample. */
    AUTO_FREE bool *has_samples = calloc(header->events.all.count + 1, sizeof(bool));
    if (!has_samples || origin_id == NO_ID)
        return false;
    vec_each (context, &collector->contexts)
        has_samples[context->key.event] = true;
    for (uint32_t i = 0; i < header->events.all.count; i++)
        if (has_samples[i] && name_event(collector, i) == NO_ID)
            return false;

    vec_each (context, &collector->contexts) {
        struct context_key key = context->key;
        key.event = name_event(collector, key.event);
        key.origin = origin_id;
        if (!vec_push(&collector->named_contexts, profile_add_context(collector->profile, key)))
            return false;
    }
    return true;
}

static bool name_rows(struct collector *collector) {
    vec_each (row, &collector->rows) {
        struct row_key key = {collector->nodes.items[row->key.node],
                              collector->named_contexts.items[row->key.context]};
        uint32_t id = profile_add_samples(collector->profile, key, row->samples, row->weight);
        if (id == NO_ID || !vec_push(&collector->named_rows, id))
            return false;
    }
    vec_each (tick, &collector->profile->timeline)
        tick->row = collector->named_rows.items[tick->row];
    return true;
}

int profile_read_recording(const perch_input *input, unsigned detail, const struct tagger *tagger,
                           struct profile *profile, perch_error *error) {
    CLEANUP(collector_free)
    struct collector collector = {
        .detail = detail,
        .tagger = tagger,
        .profile = profile,
        .origin.path = input->path,
        .tag = out_to_memory(),
    };
    perch_input lean = *input;
    lean.no_lines = !(detail & PROFILE_LINES);
    int status = perch_samples_open(&lean, &collector.samples, error);
    if (status < 0)
        return status;
    samples_name_ahead(collector.samples);
    status = collect(&collector, error);
    if (status == 0)
        status = samples_add_quality(collector.samples, &profile->quality, error);
    if (status == 0 &&
        !(name_stacks(&collector) && name_contexts(&collector) && name_rows(&collector)))
        status = fail_memory(error);
    return status;
}
