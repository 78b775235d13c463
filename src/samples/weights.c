#include "samples/weights.h"

#include "base/error.h"
#include "records/hybrid.h"

#define FIELD_PREFIX "field:"

int weights_init(struct weights *weights, const struct filter *filter, perch_error *error) {
    const perch_input *input = filter->input;
    const char *weight = input->weight ? input->weight : "period";
    *weights = (struct weights){filter};
    if (text_equal(weight, "samples")) {
        weights->kind = BY_SAMPLES;
    } else if (text_starts_with(weight, FIELD_PREFIX)) {
        weights->kind = BY_FIELD;
        weights->field.name = weight + strlen(FIELD_PREFIX);
    } else if (!text_equal(weight, "period")) {
        return fail(error, PERCH_INVALID, "'%s' is no weight; use period, samples or field:NAME",
                    weight);
    }
    return input->where ? where_parse(input->where, &weights->where, error) : 0;
}

void weights_free(struct weights *weights) {
    where_free(weights->where);
    vec_free(&weights->rules);
    table_free(&weights->last_values);
    vec_free(&weights->counters);
    intervals_free(&weights->intervals);
}

/* A clock, or else a hardware event that was sampled at a frequency. */
static const perch_event *find_running_event(const perch_header *header) {
    const perch_event *found = NULL;
    vec_each (event, &header->events.all) {
        const struct attr *attr = &(*event)->attr;
        if (is_clock_event(*event) && attr->period)
            return *event;
        if (!found && is_core_event(*event) && attr->flags & ATTR_FREQ && attr->period)
            found = *event;
    }
    return found;
}

static struct event_rule make_rule(const struct filter *filter, const perch_header *header,
                                   const perch_event *event) {
    struct event_rule rule = {.is_known = true};
    rule.is_wanted = filter_passes_event(filter, event) && filter_passes_labels(filter, header);
    if (filter->input->wall && !is_off_cpu_event(event)) {
        const perch_event *running = find_running_event(header);
        rule.is_wanted &= running && same_whole_event(event, running);
        rule.stands_for_time = rule.is_wanted && !is_clock_event(event);
    }
    return rule;
}

/* NULL when memory runs out. */
static NEVER_INLINE const struct event_rule *
add_rule(struct weights *weights, const perch_header *header, const perch_event *event) {
    while (weights->rules.count <= event->index)
        if (!vec_push(&weights->rules, (struct event_rule){0}))
            return NULL;
    struct event_rule *rule = &weights->rules.items[event->index];
    *rule = make_rule(weights->filter, header, event);
    return rule;
}

static inline const struct event_rule *
find_rule(struct weights *weights, const perch_header *header, const perch_event *event) {
    bool is_known =
        event->index < weights->rules.count && weights->rules.items[event->index].is_known;
    return is_known ? &weights->rules.items[event->index] : add_rule(weights, header, event);
}

/* Counters only ever rise. An inherited one counts for each thread apart. */
static NEVER_INLINE bool take_differences(struct weights *weights, const perch_header *header,
                                          const perch_record *record) {
    const perch_record_sample *sample = record->sample;
    for (size_t i = 0; i < sample->value_count; i++) {
        const perch_read_value *read = &sample->values[i];
        const perch_event *event = read->id ? event_list_find(&header->events, read->id)
                                   : i == 0 ? record->event
                                            : NULL;
        if (!event)
            continue;
        struct counter_key key = {read->id,
                                  event->attr.flags & ATTR_INHERIT ? (uint32_t)record->tid : 0};
        uint32_t id = table_intern(&weights->last_values, &key);
        if (id == NO_ID)
            return false;
        uint64_t *last = &weights->last_values.items[id].value;
        /* A value falls when a new thread has an old tid. */
        perch_sample_counter counter = {event, read->value - (read->value < *last ? 0 : *last)};
        *last = read->value;
        if (!vec_push(&weights->counters, counter))
            return false;
    }
    return true;
}

/* A pipe's formats are known only once its samples begin. */
static int check_fields(struct weights *weights, const perch_header *header, perch_error *error) {
    weights->are_fields_checked = true;
    int status = weights->where ? where_check(weights->where, &header->tracing, error) : 0;
    if (status == 0 && weights->kind == BY_FIELD)
        status = selector_check_number(&weights->field, &header->tracing, error);
    return status;
}

static NEVER_INLINE int apply_fields(struct weights *weights, const perch_header *header,
                                     perch_sample *sample, perch_error *error) {
    int status = weights->are_fields_checked ? 0 : check_fields(weights, header, error);
    if (status < 0)
        return status;
    const perch_format *format = sample->event->format;
    const perch_record_sample *fields = sample->record->sample;
    if (weights->kind == BY_FIELD &&
        !selector_weight(&weights->field, format, fields->raw, fields->raw_size, &sample->weight))
        return 0;
    return weights->where ? where_test(weights->where, format, fields->raw, fields->raw_size, error)
                          : 1;
}

/* The other counters of a sampled group appear only in their leader's samples. */
static bool has_wanted_counter(struct weights *weights, const perch_header *header) {
    vec_each (counter, &weights->counters) {
        const struct event_rule *rule = find_rule(weights, header, counter->event);
        if (rule && rule->is_wanted)
            return true;
    }
    return false;
}

int weights_apply(struct weights *weights, const perch_header *header, perch_sample *sample,
                  perch_error *error) {
    const perch_record *record = sample->record;
    const struct event_rule *rule = find_rule(weights, header, sample->event);
    weights->counters.count = 0;
    if (!rule || (record->sample->value_count && !take_differences(weights, header, record)))
        return fail_memory(error);
    sample->counters = weights->counters.items;
    sample->counter_count = weights->counters.count;
    sample->period = record->sample->period;
    sample->weight = sample->period;
    if (rule->stands_for_time && !intervals_measure(&weights->intervals, record, &sample->weight))
        return fail_memory(error);
    if (weights->kind == BY_SAMPLES)
        sample->weight = 1;
    if (!rule->is_wanted && !has_wanted_counter(weights, header))
        return 0;
    return weights->where || weights->kind == BY_FIELD
               ? apply_fields(weights, header, sample, error)
               : 1;
}

static int fail_no_event(const struct weights *weights, const perch_header *header,
                         perch_error *error) {
    AUTO_OUT struct out names = out_to_memory();
    vec_each (event, &header->events.all)
        out_format(&names, "%s%s", names.size ? ", " : "", (*event)->name);
    const char *list = out_string(&names);
    if (!list)
        return fail_memory(error);
    return fail(error, PERCH_NOT_FOUND, "the recording has no event '%s'; it has %s",
                weights->filter->input->events, list);
}

int weights_check(const struct weights *weights, const perch_header *header, perch_error *error) {
    const perch_input *input = weights->filter->input;
    bool has_event = !input->events, has_waits = false;
    vec_each (event, &header->events.all) {
        has_event |= filter_passes_event(weights->filter, *event);
        has_waits |= is_off_cpu_event(*event);
    }
    if (input->wall && !has_waits)
        notify(input->listener, "the recording has running time only; --off-cpu records waits too");
    else if (input->wall && !find_running_event(header))
        notify(input->listener,
               "the recording has waiting time only; the default event records running time too");
    return has_event ? 0 : fail_no_event(weights, header, error);
}

const char *weights_unit(const struct weights *weights, const perch_event *event) {
    if (weights->kind == BY_SAMPLES)
        return "samples";
    /* The plain word stands for a number of events. */
    if (weights->kind == BY_FIELD)
        return text_equal(weights->field.name, "count") ? FIELD_PREFIX "count"
                                                        : weights->field.name;
    bool is_time = weights->filter->input->wall || is_clock_event(event) || is_off_cpu_event(event);
    return is_time ? "nanoseconds" : "count";
}
