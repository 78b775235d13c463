#include "samples/filter.h"

#include <perch/units.h>
#include <stdio.h>

#include "base/error.h"
#include "records/hybrid.h"
#include "samples/samples.h"

static int parse_ranges(const char *list, const char *what, range_list *ranges,
                        perch_error *error) {
    for (struct span item; text_next_item(&list, ',', &item);) {
        struct range range;
        if (!span_to_range(item, &range.first, &range.last))
            return fail(error, PERCH_SYNTAX, "'%.*s' is not a %s; give numbers, as in 1,4-6",
                        (int)item.length, item.start, what);
        if (!vec_push(ranges, range))
            return fail_memory(error);
    }
    return 0;
}

/* Nothing but blanks leaves `time` as it is. */
static bool parse_moment(const char *start, size_t length, uint64_t *time) {
    char text[64];
    return strspn(start, " ") >= length ||
           (snprintf(text, sizeof text, "%.*s", (int)length, start) < (int)sizeof text &&
            perch_duration_parse(text, NS_PER_SECOND, time, NULL) == 0);
}

static int parse_time(const char *text, struct filter *filter, perch_error *error) {
    struct range *time = &filter->time;
    *time = (struct range){0, UINT64_MAX};
    if (!text)
        return 0;
    filter->awaits_origin = *text == '+';
    const char *start = text + strspn(text, "+"), *comma = strchrnul(start, ',');
    if (!parse_moment(start, (size_t)(comma - start), &time->first) ||
        (*comma && !parse_moment(comma + 1, strlen(comma + 1), &time->last)) ||
        time->first > time->last)
        return fail(error, PERCH_SYNTAX,
                    "'%s' is not a range of time; give START,END in seconds, as `perch script` "
                    "shows them, or count from the first sample, as in +500ms,2s",
                    text);
    return 0;
}

void filter_set_origin(struct filter *filter, uint64_t time) {
    filter->time.first += MIN(time, UINT64_MAX - filter->time.first);
    filter->time.last += MIN(time, UINT64_MAX - filter->time.last);
    filter->awaits_origin = false;
}

static int check_labels(const char *list, perch_error *error) {
    for (struct span item; text_next_item(&list, ',', &item);)
        if (!memchr(item.start, '=', item.length))
            return fail(error, PERCH_SYNTAX, "the label '%.*s' is not KEY=VALUE", (int)item.length,
                        item.start);
    return 0;
}

int filter_init(struct filter *filter, const perch_input *input, perch_error *error) {
    *filter = (struct filter){input, .picks_tasks = input->pids || input->tids,
                              .picks_moments =
                                  input->cpus || input->time || input->comms || input->comm_names};
    int status = parse_ranges(input->pids, "pid", &filter->pids, error);
    if (status == 0)
        status = parse_ranges(input->tids, "tid", &filter->tids, error);
    if (status == 0)
        status = parse_ranges(input->cpus, "CPU", &filter->cpus, error);
    if (status == 0)
        status = check_labels(input->labels, error);
    if (status == 0)
        status = patterns_compile(&filter->patterns, input, error);
    return status < 0 ? status : parse_time(input->time, filter, error);
}

void filter_free(struct filter *filter) {
    vec_free(&filter->pids);
    vec_free(&filter->tids);
    vec_free(&filter->cpus);
    patterns_free(&filter->patterns);
}

static bool has_label(const perch_header *header, struct span wanted) {
    const char *equals = memchr(wanted.start, '=', wanted.length);
    struct span key = {wanted.start, (size_t)(equals - wanted.start)};
    struct span value = {equals + 1, wanted.length - key.length - 1};
    vec_each (label, &header->labels)
        if (span_equals(key, label->key) && span_equals(value, label->value))
            return true;
    return false;
}

bool filter_passes_labels(const struct filter *filter, const perch_header *header) {
    const char *list = filter->input->labels;
    for (struct span item; text_next_item(&list, ',', &item);)
        if (!has_label(header, item))
            return false;
    return true;
}

bool filter_passes_event(const struct filter *filter, const perch_event *event) {
    const char *list = filter->input->events;
    /* A name such as cpu/event=1,umask=2/ has commas of its own. */
    if (!list || (strchr(event->name, ',') && strstr(list, event->name)))
        return true;
    for (struct span item; text_next_item(&list, ',', &item);)
        if (event_is_called(event, item))
            return true;
    return false;
}

static bool in_ranges(const range_list *ranges, uint64_t value) {
    vec_each (range, ranges)
        if (range->first <= value && value <= range->last)
            return true;
    return !ranges->count;
}

bool filter_has_task(const struct filter *filter, const perch_record *record) {
    return in_ranges(&filter->pids, (uint32_t)record->pid) &&
           in_ranges(&filter->tids, (uint32_t)record->tid);
}

static bool has_name(const char *const *names, const char *name) {
    for (; names && name && *names; names++)
        if (text_equal(*names, name))
            return true;
    return false;
}

static bool passes_comm(const perch_input *input, const char *comm) {
    const char *comms = input->comms;
    return (!comms && !input->comm_names) || has_name(input->comm_names, comm) ||
           (comms && (text_equal(comms, comm) || text_list_has(comms, comm)));
}

bool filter_has_moment(struct filter *filter, const perch_record *record, const char *comm) {
    if (comm != filter->last_comm) {
        filter->last_comm = comm;
        filter->last_comm_passes = passes_comm(filter->input, comm);
    }
    return filter->last_comm_passes && filter->time.first <= record->time &&
           record->time <= filter->time.last &&
           in_ranges(&filter->cpus, record->known & PERF_SAMPLE_CPU ? record->cpu : UINT64_MAX);
}

/* "memcpy" also picks "memcpy@@GLIBC_2.14". */
static bool is_function_called(const char *label, struct span wanted) {
    return strncmp(label, wanted.start, wanted.length) == 0 &&
           (!label[wanted.length] || text_starts_with(label + wanted.length, "@@"));
}

static bool lists_function(const perch_input *input, const char *label) {
    const char *list = input->functions;
    /* A template's name has commas of its own. */
    if (list && text_equal(list, label))
        return true;
    for (struct span item; text_next_item(&list, ',', &item);)
        if (is_function_called(label, item))
            return true;
    for (const char *const *name = input->function_names; name && *name; name++)
        if (is_function_called(label, (struct span){*name, strlen(*name)}))
            return true;
    return false;
}

static bool lists_binary(const perch_input *input, const char *name) {
    return name && (text_list_has(input->binaries, name) || has_name(input->binary_names, name));
}

bool filter_looks_at_code(const perch_input *input) {
    return input->binaries || input->binary_names || input->functions || input->function_names;
}

bool filter_passes_code(const struct filter *filter, const perch_frame *frames, size_t count) {
    const perch_input *input = filter->input;
    if ((input->binaries || input->binary_names) &&
        !lists_binary(input, frames->binary ? frames->binary : "[unknown]") &&
        !lists_binary(input, frames->binary_name))
        return false;
    for (size_t i = 0; i < count; i++)
        if (lists_function(input, frames[i].label))
            return true;
    return !input->functions && !input->function_names;
}

bool input_has_filter(const perch_input *input) {
    return input->events || input->pids || input->tids || input->comms || input->comm_names ||
           filter_looks_at_code(input) || input->cpus || input->time || input->labels ||
           input->where || input_has_patterns(input);
}
