#include "samples/quality.h"

#include "base/error.h"
#include "samples/advice.h"

/* A profile is poor when one of these shares is passed. */
static const double POOR_LOST = 0.01, POOR_CUT = 0.05, POOR_UNNAMED = 0.10,
                    POOR_UNNAMED_SAMPLES = 0.25, POOR_MISSED = 0.10;

/* Every run ends within a period, which is much of a very short one. */
enum { FEWEST_MISSED_SAMPLES = 25 };

void quality_count_record(struct quality_counts *counts, const perch_record *record) {
    if (record->type == PERF_RECORD_LOST)
        counts->lost_records += record->lost->count;
    else if (record->type == PERF_RECORD_LOST_SAMPLES && !(record->misc & MISC_LOST_TO_FILTER))
        counts->lost_samples += record->lost->count;
}

static uint32_t outermost_frame(const perch_samples *samples, uint32_t stack) {
    uint32_t outermost = stack;
    for (uint32_t parent; (parent = samples_node(samples, stack)->key.parent) != NO_ID;
         stack = parent)
        outermost = stack;
    return outermost;
}

/* Scanning is for generated code, or else nearly always for the innermost of a process's own. */
static uint32_t scanned_frame(const perch_samples *samples, uint32_t stack) {
    uint32_t innermost = NO_ID;
    for (uint32_t at = stack; at != NO_ID; at = samples_node(samples, at)->key.parent) {
        const struct location *location = samples_leaf(samples, at);
        if (location->binary && location->binary->key.kind == BINARY_JIT)
            return at;
        if (innermost == NO_ID && !(location->key.flags & (LOCATION_KERNEL | LOCATION_MARK)))
            innermost = at;
    }
    return innermost == NO_ID ? stack : innermost;
}

static void add_stackless(struct stackless *sum, struct stackless added) {
    sum->samples += added.samples;
    sum->ns += added.ns;
    sum->all_ns += added.all_ns;
}

void quality_count_sample(struct quality_counts *counts, const perch_sample *sample) {
    const perch_record *record = sample->record;
    if (is_off_cpu_event(record->event)) {
        uint64_t ns = record->sample->period;
        bool has_none = !record->sample->ip && !record->sample->chain_count;
        add_stackless(&counts->stackless, (struct stackless){has_none, has_none ? ns : 0, ns});
    }
    counts->by_state[sample->state]++;
}

bool quality_count_cut(perch_samples *samples, uint32_t stack, perch_stack_state state) {
    if (state < PERCH_STACK_CUT || samples->input.no_stacks)
        return true;
    uint32_t blamed =
        (state == PERCH_STACK_SCANNED ? scanned_frame : outermost_frame)(samples, stack);
    uint64_t key = (uint64_t)samples_node(samples, blamed)->key.location << 8 | state;
    return map_put(&samples->counts.cuts, key, map_get(&samples->counts.cuts, key) + 1);
}

/* `name` need not be pooled. NULL when memory runs out. */
static struct binary_quality *entry_named(struct quality *quality, const char *name) {
    name = pool_text(&quality->strings, name);
    if (!name)
        return NULL;
    vec_each (entry, &quality->binaries)
        if (entry->name == name)
            return entry;
    return vec_push(&quality->binaries, (struct binary_quality){name})
               ? vec_last(&quality->binaries)
               : NULL;
}

static struct binary_quality *entry_of(struct quality *quality, const struct binary *binary) {
    return entry_named(quality, binary ? binary->name : "[unknown]");
}

bool quality_add_unnamed(struct quality *quality, const char *binary, uint64_t frames,
                         uint64_t leaves, const char *advice) {
    struct binary_quality *entry = entry_named(quality, binary ? binary : "[unknown]");
    if (!entry)
        return false;
    /* One name can stand for several causes. This keeps that of most frames, if one has most. */
    if (entry->unnamed_advice == advice || frames >= entry->advice_lead) {
        entry->advice_lead = entry->unnamed_advice == advice ? entry->advice_lead + frames
                                                             : frames - entry->advice_lead;
        entry->unnamed_advice = advice;
    } else {
        entry->advice_lead -= frames;
    }
    quality->unnamed += frames;
    entry->unnamed += frames;
    quality->unnamed_samples += leaves;
    entry->unnamed_samples += leaves;
    return true;
}

static bool add_cuts(perch_samples *samples, struct quality *quality) {
    for (uint32_t id = 0; samples->counts.cuts.count && id < samples->locations.all.count; id++) {
        struct binary *binary = locations_get(&samples->locations, id)->binary;
        for (unsigned state = PERCH_STACK_CUT; state < STACK_STATE_COUNT; state++) {
            uint64_t count = map_get(&samples->counts.cuts, (uint64_t)id << 8 | state);
            if (!count)
                continue;
            struct binary_quality *entry = entry_of(quality, binary);
            if (!entry)
                return false;
            entry->cut += count;
            entry->cut_by_state[state] += count;
            if (entry->cut_by_state[state] >= entry->cut_by_state[entry->commonest_cut]) {
                entry->commonest_cut = state;
                entry->cut_advice = advice_on_cut(samples, state, binary);
            }
        }
    }
    return true;
}

struct hits {
    uint64_t anywhere, as_leaf;
};

static bool add_frames(perch_samples *samples, struct quality *quality) {
    AUTO_FREE uint64_t *by_stack = samples_stack_totals(samples);
    AUTO_FREE struct hits *by_location =
        calloc(samples->locations.all.count + 1, sizeof(struct hits));
    if (!by_stack || !by_location || !locations_name_all(&samples->locations))
        return false;
    for (uint32_t stack = 0; stack < samples->stacks.nodes.count; stack++) {
        const struct stack_node *node = samples_node(samples, stack);
        by_location[node->key.location].anywhere += by_stack[stack];
        by_location[node->key.location].as_leaf += node->samples;
    }

    for (uint32_t id = 0; id < samples->locations.all.count; id++) {
        const struct location *location = locations_get(&samples->locations, id);
        if (!by_location[id].anywhere || location->key.flags & LOCATION_MARK)
            continue;
        quality->frames += by_location[id].anywhere;
        if (location->frames[0].function)
            continue;
        struct binary *binary = location->binary;
        struct hits hits = by_location[id];
        if (!quality_add_unnamed(quality, binary ? binary->name : NULL, hits.anywhere, hits.as_leaf,
                                 advice_on_names(samples, binary, hits.as_leaf)))
            return false;
    }
    return true;
}

static bool is_unread_mark(const struct location *location) {
    return location->frames[0].kind == PERCH_FRAME_MANAGED &&
           text_equal(location->frames[0].label, MANAGED_UNREAD);
}

static bool add_unread(perch_samples *samples, struct quality *quality) {
    AUTO_FREE bool *is_marked = calloc(samples->stacks.nodes.count + 1, sizeof *is_marked);
    for (uint32_t stack = 0; is_marked && stack < samples->stacks.nodes.count; stack++) {
        const struct stack_node *node = samples_node(samples, stack);
        is_marked[stack] = (node->key.parent != NO_ID && is_marked[node->key.parent]) ||
                           is_unread_mark(samples_leaf(samples, stack));
        quality->unread += is_marked[stack] ? node->samples : 0;
    }
    return is_marked;
}

static int compare_binaries(const void *left, const void *right) {
    const struct binary_quality *a = left, *b = right;
    if (a->cut + a->unnamed != b->cut + b->unnamed)
        return COMPARE(b->cut + b->unnamed, a->cut + a->unnamed);
    return strcmp(a->name, b->name);
}

uint64_t perch_samples_lost(const perch_samples *samples) {
    /* Newer versions of perf sum up the LOST records once more in LOST_SAMPLES. */
    return MAX(samples->counts.lost_records, samples->counts.lost_samples);
}

int samples_add_quality(perch_samples *samples, struct quality *quality, perch_error *error) {
    if (!samples_end_backlog(samples))
        return fail_memory(error);
    for (unsigned state = 0; state < STACK_STATE_COUNT; state++) {
        quality->samples += samples->counts.by_state[state];
        quality->cut += state >= PERCH_STACK_CUT ? samples->counts.by_state[state] : 0;
    }
    quality->complete += samples->counts.by_state[PERCH_STACK_COMPLETE];
    quality->joined += samples->counts.by_state[PERCH_STACK_JOINED];
    quality->lost += perch_samples_lost(samples);
    quality->overflowed += samples->counts.lost_records;
    add_stackless(&quality->stackless, samples->counts.stackless);
    const perch_header *header = samples->source.header;
    if (header->events.all.count &&
        filter_passes_event(&samples->filter, header->events.all.items[0]) &&
        filter_passes_labels(&samples->filter, header))
        cpu_time_add(&quality->cpu_time, &header->cpu_time);
    if (!add_frames(samples, quality) || !add_cuts(samples, quality) ||
        !add_unread(samples, quality))
        return fail_memory(error);
    vec_sort(&quality->binaries, compare_binaries);
    return 0;
}

bool quality_merge(struct quality *quality, const struct quality *other) {
    quality->samples += other->samples;
    quality->lost += other->lost;
    quality->overflowed += other->overflowed;
    quality->complete += other->complete;
    quality->joined += other->joined;
    quality->cut += other->cut;
    quality->unread += other->unread;
    add_stackless(&quality->stackless, other->stackless);
    quality->frames += other->frames;
    quality->unnamed += other->unnamed;
    quality->unnamed_samples += other->unnamed_samples;
    cpu_time_add(&quality->cpu_time, &other->cpu_time);
    vec_each (added, &other->binaries) {
        struct binary_quality *entry = entry_named(quality, added->name);
        if (!entry)
            return false;
        if (added->cut > entry->cut)
            entry->cut_advice = added->cut_advice;
        if (added->unnamed > entry->unnamed)
            entry->unnamed_advice = added->unnamed_advice;
        entry->cut += added->cut;
        entry->unnamed += added->unnamed;
        entry->unnamed_samples += added->unnamed_samples;
    }
    vec_sort(&quality->binaries, compare_binaries);
    return true;
}

static bool exceeds(uint64_t part, uint64_t whole, double share) {
    return (double)part > share * (double)whole;
}

const char *quality_missed_advice(const struct cpu_time *time) {
    if (time->missed_samples < FEWEST_MISSED_SAMPLES ||
        !exceeds(time->missed_ns, time->used_ns, POOR_MISSED))
        return NULL;
    return "short threads or processes ended before their next sample; record at a higher rate "
           "(-F), or as root with --whole-cpus";
}

const char *quality_stackless_advice(const struct quality *quality) {
    if (!exceeds(quality->stackless.ns, quality->stackless.all_ns, POOR_CUT))
        return NULL;
    return "without privileges a thread is read only once it has slept for some milliseconds; "
           "record as root";
}

bool quality_is_poor(const struct quality *quality) {
    return quality_stackless_advice(quality) || quality_missed_advice(&quality->cpu_time) ||
           exceeds(quality->lost, quality->samples + quality->lost, POOR_LOST) ||
           exceeds(quality->cut, quality->samples, POOR_CUT) ||
           exceeds(quality->unread, quality->samples, POOR_CUT) ||
           exceeds(quality->unnamed, quality->frames, POOR_UNNAMED) ||
           exceeds(quality->unnamed_samples, quality->samples, POOR_UNNAMED_SAMPLES);
}

/* A full buffer leaves a LOST record. Without one, the kernel never took the samples, as when its
 * timer cannot keep up, and a larger buffer would change nothing. */
const char *quality_lost_advice(const struct quality *quality) {
    if (!quality->lost)
        return NULL;
    if (quality->overflowed < quality->lost - quality->overflowed)
        return "the kernel skipped them and reported no full buffer; record at a lower rate (-F)";
    return "the recorder fell behind; record at a lower rate (-F) or with larger buffers (-m)";
}

static void write_cpu_time(const struct cpu_time *time, struct json *json) {
    json_unsigned(json, "cpu_time_ns", time->used_ns);
    json_unsigned(json, "sampled_ns", time->sampled_ns);
    json_unsigned(json, "missed_ns", time->missed_ns);
    json_string(json, "missed_advice", quality_missed_advice(time));
}

const char *quality_unread_advice(const struct quality *quality) {
    return quality->unread ? "the runtime had moved on when it was read, or had only just started; "
                             "record as root, on a less crowded machine, or for longer"
                           : NULL;
}

void quality_write_json(const struct quality *quality, struct json *json, const char *key) {
    json_begin_object(json, key);
    json_bool(json, "poor", quality_is_poor(quality));
    json_unsigned(json, "samples", quality->samples);
    json_unsigned(json, "lost", quality->lost);
    json_string(json, "lost_advice", quality_lost_advice(quality));
    if (quality->cpu_time.used_ns)
        write_cpu_time(&quality->cpu_time, json);
    json_unsigned(json, "complete", quality->complete);
    json_unsigned(json, "joined", quality->joined);
    json_unsigned(json, "cut", quality->cut);
    json_unsigned(json, "stackless", quality->stackless.samples);
    json_unsigned(json, "stackless_ns", quality->stackless.ns);
    json_string(json, "stackless_advice", quality_stackless_advice(quality));
    json_unsigned(json, "frames", quality->frames);
    json_unsigned(json, "unnamed", quality->unnamed);
    json_unsigned(json, "unnamed_samples", quality->unnamed_samples);
    json_unsigned(json, "unread", quality->unread);
    json_string(json, "unread_advice", quality_unread_advice(quality));
    json_begin_array(json, "binaries");
    vec_each (binary, &quality->binaries) {
        json_begin_object(json, NULL);
        json_string(json, "name", binary->name);
        json_unsigned(json, "cut", binary->cut);
        json_string(json, "cut_advice", binary->cut_advice);
        json_unsigned(json, "unnamed", binary->unnamed);
        json_unsigned(json, "unnamed_samples", binary->unnamed_samples);
        json_string(json, "unnamed_advice", binary->unnamed_advice);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

void quality_free(struct quality *quality) {
    vec_free(&quality->binaries);
    pool_free(&quality->strings);
}
