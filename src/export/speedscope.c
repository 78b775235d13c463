/* speedscope's file format: a profile for each thread, with its samples in time order. */
#include <inttypes.h>

#include "base/error.h"
#include "base/escape.h"
#include "base/text.h"
#include "export/formats.h"
#include "export/title.h"

struct step {
    struct row_key key;
    size_t order;
    uint64_t weight;
};

typedef VEC(struct step) step_list;

static int compare_steps(const void *left, const void *right) {
    const struct step *a = left, *b = right;
    return a->key.context != b->key.context ? COMPARE(a->key.context, b->key.context)
                                            : COMPARE(a->order, b->order);
}

/* Lists the samples thread by thread. Those in a run with the same stack become one step. */
static bool list_steps(const struct profile *profile, step_list *steps) {
    AUTO_FREE bool *listed = calloc(profile->rows.count, sizeof *listed);
    if (!listed || !vec_reserve(steps, profile->timeline.count + profile->rows.count))
        return false;
    size_t count = 0;
    vec_each (tick, &profile->timeline) {
        steps->items[count] =
            (struct step){profile->rows.items[tick->row].key, count, tick->weight};
        listed[tick->row] = true;
        count++;
    }
    /* Folded text has rows but no times. */
    for (size_t i = 0; i < profile->rows.count; i++) {
        const struct profile_row *row = &profile->rows.items[i];
        if (!listed[i]) {
            steps->items[count] = (struct step){row->key, count, row->weight};
            count++;
        }
    }
    qsort(steps->items, count, sizeof *steps->items, compare_steps);
    for (const struct step *step = steps->items; step < steps->items + count; step++) {
        if (steps->count && memcmp(&vec_last(steps)->key, &step->key, sizeof step->key) == 0)
            vec_last(steps)->weight += step->weight;
        else
            steps->items[steps->count++] = *step;
    }
    return true;
}

static void write_frames(struct json *json, const struct profile *profile) {
    json_begin_object(json, "shared");
    json_begin_array(json, "frames");
    vec_each (frame, &profile->frames) {
        json_begin_object(json, NULL);
        json_string(json, "name", frame->key.label);
        json_string(json, "file", frame->key.binary_name);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static bool write_stacks(struct json *json, const struct profile *profile, const struct step *first,
                         const struct step *end) {
    AUTO_VEC VEC(uint32_t) frames = {0};
    json_begin_array(json, "samples");
    for (const struct step *step = first; step < end; step++) {
        for (uint32_t node = step->key.node; node != NO_ID;
             node = profile->nodes.items[node].key.parent)
            if (!vec_push(&frames, profile->nodes.items[node].key.frame))
                return false;
        json_begin_array(json, NULL);
        while (frames.count)
            json_unsigned(json, NULL, frames.items[--frames.count]);
        json_end_array(json);
    }
    json_end_array(json);
    return true;
}

static void write_thread_name(struct json *json, const struct profile *profile,
                              const struct context_key *context) {
    const char *name =
        context->comm ? context->comm : path_name(profile->origins.items[context->origin].path);
    json_key(json, "name");
    out_char(json->out, '"');
    escape_json(json->out, name, strlen(name));
    if (context->tid >= 0)
        out_format(json->out, " (%" PRId32 ")", context->tid);
    out_char(json->out, '"');
}

/* Gives the thread's whole weight. */
static bool write_thread(struct json *json, const struct profile *profile, const struct step *first,
                         const struct step *end, uint64_t *total) {
    bool is_time = text_equal(profile->events.items[0].unit, "nanoseconds");
    json_begin_object(json, NULL);
    json_string(json, "type", "sampled");
    write_thread_name(json, profile, &profile->contexts.items[first->key.context].key);
    json_string(json, "unit", is_time ? "nanoseconds" : "none");
    if (!write_stacks(json, profile, first, end))
        return false;
    *total = 0;
    json_begin_array(json, "weights");
    for (const struct step *step = first; step < end; step++) {
        json_unsigned(json, NULL, step->weight);
        *total += step->weight;
    }
    json_end_array(json);
    json_unsigned(json, "startValue", 0);
    json_unsigned(json, "endValue", *total);
    json_end_object(json);
    return true;
}

static bool write_threads(struct json *json, const struct profile *profile,
                          const step_list *steps) {
    const struct step *last = steps->items + steps->count;
    uint64_t total, busiest_total = 0, busiest = 0, index = 0;
    json_begin_array(json, "profiles");
    for (const struct step *first = steps->items, *end = first; first < last;
         first = end, index++) {
        while (end < last && end->key.context == first->key.context)
            end++;
        if (!write_thread(json, profile, first, end, &total))
            return false;
        if (total > busiest_total) {
            busiest_total = total;
            busiest = index;
        }
    }
    json_end_array(json);
    json_unsigned(json, "activeProfileIndex", busiest);
    return true;
}

int export_speedscope(const perch_input *input, const perch_export_options *options,
                      struct out *out, perch_error *error) {
    AUTO_PROFILE struct profile profile = {0};
    int status = profile_load(input, PROFILE_THREADS | PROFILE_TIMELINE, &profile, error);
    if (status < 0)
        return status;
    AUTO_VEC step_list steps = {0};
    if (!list_steps(&profile, &steps))
        return fail_memory(error);
    struct json json = {out};
    json_begin_object(&json, NULL);
    json_string(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_string(&json, "exporter", "perch");
    struct span title = title_of(options->title, &profile, false);
    json_text(&json, "name", title.start, title.length);
    write_frames(&json, &profile);
    if (!write_threads(&json, &profile, &steps))
        return fail_memory(error);
    json_end_object(&json);
    json_end_line(&json);
    return 0;
}
