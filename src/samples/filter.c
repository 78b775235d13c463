#include "samples/filter.h"

#include "base/error.h"
#include "base/text.h"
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

/* Reads seconds with up to nine decimals, exactly. No digits at all leave `time` as it is. */
static bool parse_seconds(const char **text, uint64_t *time) {
    const char *at = *text + strspn(*text, " ");
    size_t whole = strspn(at, "0123456789");
    size_t decimals = at[whole] == '.' ? strspn(at + whole + 1, "0123456789") : 0;
    if (whole > 10 || decimals > 9)
        return false;
    if (whole || decimals) {
        *time = 0;
        for (size_t i = 0; i < whole; i++)
            *time = *time * 10 + (uint64_t)(at[i] - '0');
        for (size_t i = 0; i < 9; i++)
            *time = *time * 10 + (i < decimals ? (uint64_t)(at[whole + 1 + i] - '0') : 0);
        at += whole + (at[whole] == '.') + decimals;
    }
    *text = at + strspn(at, " ");
    return true;
}

static int parse_time(const char *text, struct range *time, perch_error *error) {
    *time = (struct range){0, UINT64_MAX};
    const char *at = text ? text : "";
    bool ok = parse_seconds(&at, &time->first);
    if (ok && *at == ',') {
        at++;
        ok = parse_seconds(&at, &time->last);
    }
    if (!ok || *at || time->first > time->last)
        return fail(error, PERCH_SYNTAX,
                    "'%s' is not a range of time; give START,END in seconds, as `perch script` "
                    "shows them",
                    text);
    return 0;
}

static int check_labels(const char *list, perch_error *error) {
    for (struct span item; text_next_item(&list, ',', &item);)
        if (!memchr(item.start, '=', item.length))
            return fail(error, PERCH_SYNTAX, "the label '%.*s' is not KEY=VALUE", (int)item.length,
                        item.start);
    return 0;
}

int filter_init(struct filter *filter, const perch_input *input, perch_error *error) {
    *filter = (struct filter){input};
    int status = parse_ranges(input->pids, "pid", &filter->pids, error);
    if (status == 0)
        status = parse_ranges(input->tids, "tid", &filter->tids, error);
    if (status == 0)
        status = parse_ranges(input->cpus, "CPU", &filter->cpus, error);
    if (status == 0)
        status = check_labels(input->labels, error);
    return status < 0 ? status : parse_time(input->time, &filter->time, error);
}

void filter_free(struct filter *filter) {
    vec_free(&filter->pids);
    vec_free(&filter->tids);
    vec_free(&filter->cpus);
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

/* "cycles" also picks "cycles:u". */
static bool is_event_called(const char *name, struct span wanted) {
    if (strncmp(name, wanted.start, wanted.length) != 0)
        return false;
    return !name[wanted.length] || wanted.length == length_without_modifiers(name);
}

bool filter_passes_event(const struct filter *filter, const perch_event *event) {
    const char *list = filter->input->events;
    /* A name such as cpu/event=1,umask=2/ has commas of its own. */
    if (!list || (strchr(event->name, ',') && strstr(list, event->name)))
        return true;
    for (struct span item; text_next_item(&list, ',', &item);)
        if (is_event_called(event->name, item))
            return true;
    return false;
}

static bool in_ranges(const range_list *ranges, uint64_t value) {
    vec_each (range, ranges)
        if (range->first <= value && value <= range->last)
            return true;
    return !ranges->count;
}

bool filter_passes_task(const struct filter *filter, const perch_record *record) {
    return in_ranges(&filter->pids, (uint32_t)record->pid) &&
           in_ranges(&filter->tids, (uint32_t)record->tid);
}

bool filter_passes_moment(struct filter *filter, const perch_record *record, const char *comm) {
    if (comm != filter->last_comm) {
        const char *comms = filter->input->comms;
        filter->last_comm = comm;
        filter->last_comm_passes = !comms || text_equal(comms, comm) || text_list_has(comms, comm);
    }
    return filter->last_comm_passes && filter->time.first <= record->time &&
           record->time <= filter->time.last &&
           in_ranges(&filter->cpus, record->known & PERF_SAMPLE_CPU ? record->cpu : UINT64_MAX);
}

/* "memcpy" also picks "memcpy@@GLIBC_2.14". */
static bool lists_function(const char *list, const char *label) {
    const char *version = strstr(label, "@@");
    for (struct span item; text_next_item(&list, ',', &item);)
        if (span_equals(item, label) || (version && item.length == (size_t)(version - label) &&
                                         memcmp(item.start, label, item.length) == 0))
            return true;
    return false;
}

bool filter_passes_code(const struct filter *filter, const perch_frame *frames, size_t count) {
    const char *binaries = filter->input->binaries, *functions = filter->input->functions;
    if (binaries && !text_list_has(binaries, frames->binary ? frames->binary : "[unknown]") &&
        !(frames->binary_name && text_list_has(binaries, frames->binary_name)))
        return false;
    /* A template's name has commas of its own. */
    for (size_t i = 0; functions && i < count; i++)
        if (text_equal(functions, frames[i].label) || lists_function(functions, frames[i].label))
            return true;
    return !functions;
}

bool input_has_filter(const perch_input *input) {
    return input->events || input->pids || input->tids || input->comms || input->binaries ||
           input->functions || input->cpus || input->time || input->labels || input->where;
}
