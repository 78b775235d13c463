/* Names for stacks and addresses, and the tables of them that go into a recording. */
#include "base/error.h"
#include "base/threads.h"
#include "samples/driver.h"
#include "tracepoint/print.h"

bool samples_is_cut_mark(const perch_samples *samples, uint32_t id) {
    const struct location *location = locations_get(&samples->locations, id);
    return location->key.flags & LOCATION_MARK && location->key.offset == MARK_CUT;
}

int perch_samples_frames(perch_samples *samples, uint32_t stack, const perch_frame *const **frames,
                         perch_error *error) {
    if (stack >= samples->stacks.nodes.count)
        return fail(error, PERCH_INVALID, "no sample had the stack %u", stack);
    samples->frames.count = 0;
    for (; stack != NO_ID; stack = samples_node(samples, stack)->key.parent) {
        struct location *location = samples_leaf(samples, stack);
        if (samples->frames.count && samples_is_cut_mark(samples, location->id))
            break;
        const perch_frame *named = locations_frames(&samples->locations, location);
        if (!named || !vec_reserve(&samples->frames, samples->frames.count + location->frame_count))
            return fail_memory(error);
        for (uint32_t i = 0; i < location->frame_count; i++)
            samples->frames.items[samples->frames.count++] = &named[i];
    }
    *frames = samples->frames.items;
    return (int)samples->frames.count;
}

const struct stack_node *samples_stacks(const perch_samples *samples, size_t *count) {
    if (count)
        *count = samples->stacks.nodes.count;
    return samples->stacks.nodes.items;
}

const struct location *samples_location(perch_samples *samples, uint32_t id) {
    struct location *location = locations_get(&samples->locations, id);
    return locations_frames(&samples->locations, location) ? location : NULL;
}

size_t samples_request_names(perch_samples *samples) {
    locations_request_names(&samples->locations);
    return samples->locations.all.count;
}

bool samples_have_names(perch_samples *samples, size_t count) {
    struct locations *locations = &samples->locations;
    while (locations->named_count < count &&
           locations_get(locations, (uint32_t)locations->named_count)->frames)
        locations->named_count++;
    return locations->named_count >= count;
}

const struct location *samples_unnamed_location(const perch_samples *samples, uint32_t id) {
    return locations_get(&samples->locations, id);
}

bool samples_await_name(perch_samples *samples, const struct location *location) {
    return location->frames || locations_await(&samples->locations, location);
}

bool perch_samples_build_id(perch_samples *samples, const perch_frame *frame, perch_build_id *id) {
    struct binary *binary = locations_get(&samples->locations, frame->location)->binary;
    *id = binary ? binary_build_id(binary) : (perch_build_id){0};
    return id->size;
}

bool perch_samples_vaddr(perch_samples *samples, const perch_frame *frame, uint64_t *vaddr) {
    const struct location *location = locations_get(&samples->locations, frame->location);
    /* A return address may lie just past its segment. */
    uint64_t offset = location_lookup_offset(location);
    if (!location->binary || !binary_vaddr(location->binary, offset, vaddr))
        return false;
    *vaddr += location->key.offset - offset;
    return true;
}

/* The kernel's share of the address space differs by architecture, but is always the top. */
static bool is_kernel_ip(const perch_samples *samples, uint64_t ip) {
    const struct binary *kernel = samples->machine.kernel;
    return ip >> 63 || (kernel && kernel->key.anchor_ip && ip >= kernel->key.anchor_ip);
}

struct location *samples_locate_ip(perch_samples *samples, uint64_t ip) {
    if (!samples_end_backlog(samples))
        return NULL;
    struct stack_origin origin = {0};
    if (samples->thread)
        origin = samples_origin(samples, samples->sample.record->time);
    struct call call = {ip, CALL_FOREIGN};
    if (origin.space && space_find(origin.space, ip))
        call.flags = 0;
    else if (is_kernel_ip(samples, ip))
        call.flags = CALL_KERNEL;
    return stacks_locate(&samples->stacks, &origin, call);
}

const perch_frame *samples_name_ip(perch_samples *samples, uint64_t ip) {
    struct location *location = samples_locate_ip(samples, ip);
    const perch_frame *frames = location ? locations_frames(&samples->locations, location) : NULL;
    return frames ? &frames[location->frame_count - 1] : NULL;
}

int samples_hit_fields(perch_samples *samples, const perch_sample *sample, perch_error *error) {
    const perch_format *format = sample->event->format;
    const perch_record_sample *body = sample->record->sample;
    size_t position = 0;
    uint64_t ip;
    while (format && tracepoint_next_symbol(format, body->raw, body->raw_size, &position, &ip))
        if (is_kernel_ip(samples, ip) && !samples_locate_ip(samples, ip))
            return fail_memory(error);
    return 0;
}

uint64_t *samples_stack_totals(const perch_samples *samples) {
    size_t count = samples->stacks.nodes.count;
    uint64_t *totals = calloc(count + 1, sizeof *totals);
    for (uint32_t stack = (uint32_t)count; totals && stack--;) {
        const struct stack_node *node = samples_node(samples, stack);
        totals[stack] += node->samples;
        if (node->key.parent != NO_ID)
            totals[node->key.parent] += totals[stack];
    }
    return totals;
}

static int compare_locations(const void *left, const void *right) {
    const struct location *a = *(struct location *const *)left,
                          *b = *(struct location *const *)right;
    if (a->key.binary != b->key.binary)
        return COMPARE(a->key.binary, b->key.binary);
    if (location_lookup_offset(a) != location_lookup_offset(b))
        return COMPARE(location_lookup_offset(a), location_lookup_offset(b));
    return COMPARE(a->key.version, b->key.version);
}

static bool store_build_id(perch_header *header, struct binary *binary) {
    bool in_kernel = binary->key.kind == BINARY_KERNEL || binary->key.kind == BINARY_MODULE;
    struct header_build_id entry = {binary->key.path, binary_build_id(binary), -1,
                                    in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER};
    return !entry.id.size || header_set_build_id(header, &entry);
}

/* The locations of one binary, in order, and the table that is made for them. */
struct binary_hits {
    struct location *const *locations;
    size_t count;
    struct name_table *table;
};

static void make_table(void *all, size_t index) {
    struct binary_hits *binary = (struct binary_hits *)all + index;
    struct location *const *locations = binary->locations;
    AUTO_VEC VEC(struct binary_hit) hits = {0};
    for (size_t i = 0; i < binary->count; i++) {
        struct binary_hit hit = {location_lookup_offset(locations[i]), locations[i]->key.version};
        bool repeats = i && compare_locations(&locations[i - 1], &locations[i]) == 0;
        if (!repeats && !vec_push(&hits, hit))
            return;
    }
    binary->table = binary_name_table(locations[0]->binary, hits.items, hits.count);
}

/* The binaries still read from the tables that came with the source, so those are only set aside.
 */
static void remove_tables(perch_samples *samples, perch_header *header) {
    vec_each (table, &header->name_tables) {
        bool is_in_use = false;
        vec_each (used, &samples->source_tables)
            if (used->table == *table)
                is_in_use = used->is_ours = true;
        if (!is_in_use)
            name_table_free(*table);
    }
    header->name_tables.count = 0;
}

static bool store_tables(perch_samples *samples, perch_header *header, struct binary_hits *binaries,
                         size_t count) {
    parallel_for(samples_naming_jobs(samples), count, make_table, binaries);
    remove_tables(samples, header);
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        ok = ok && binaries[i].table && vec_push(&header->name_tables, binaries[i].table);
        if (!ok)
            name_table_free(binaries[i].table);
    }
    return ok;
}

int samples_store_names(perch_samples *samples, perch_header *header, bool with_names,
                        perch_error *error) {
    if (!samples_end_backlog(samples))
        return fail_memory(error);
    AUTO_VEC VEC(struct location *) hit = {0};
    vec_each (item, &samples->locations.all) {
        const struct binary *binary = item->location->binary;
        bool has_names =
            binary && (binary->key.kind != BINARY_NONE || is_managed_path(binary->key.path));
        if (has_names && !vec_push(&hit, item->location))
            return fail_memory(error);
    }
    vec_sort(&hit, compare_locations);
    AUTO_VEC VEC(struct binary_hits) binaries = {0};
    vec_each (location, &hit) {
        bool is_first = location == hit.items || location[-1]->binary != location[0]->binary;
        if (is_first && !vec_push(&binaries, (struct binary_hits){location}))
            return fail_memory(error);
        vec_last(&binaries)->count++;
    }
    if (with_names && !store_tables(samples, header, binaries.items, binaries.count))
        return fail_memory(error);
    vec_each (binary, &binaries)
        if (!store_build_id(header, binary->locations[0]->binary))
            return fail_memory(error);
    return 0;
}
