#include "stat/meter.h"

#include "base/error.h"
#include "base/text.h"
#include "events/list.h"

static struct meter *meter_for(meter_list *meters, const char *cgroup, perch_error *error) {
    vec_each (meter, meters)
        if (cgroup && meter->cgroup ? text_equal(cgroup, meter->cgroup) : cgroup == meter->cgroup)
            return meter;
    struct meter meter = {cgroup};
    if (perch_events_new(NULL, &meter.events, error) == 0 && vec_push(meters, meter))
        return vec_last(meters);
    perch_events_free(meter.events);
    return NULL;
}

/* Adds the events from `first` up to `end`, which are a group. */
static int add_group(meter_list *meters, struct sheet *sheet, const perch_events *events,
                     size_t first, size_t end, const char *cgroup, perch_error *error) {
    struct meter *meter = meter_for(meters, cgroup, error);
    if (!meter)
        return fail_memory(error);
    for (size_t i = first; i < end; i++) {
        const struct event_spec *event = &events->parts.items[events_first_part(events, i)];
        if (!vec_push(&meter->columns, sheet->columns.count) ||
            !vec_push(&sheet->columns, (struct sheet_column){event, event->name, cgroup}))
            return fail_memory(error);
    }
    return events_borrow_group(meter->events, events, first, end, error);
}

/* The item of a list in which, as in "a,,b", an empty one means none. A lone one is for all. */
static struct span cgroup_of_event(const char *list, size_t index) {
    for (size_t skips = strchr(list, ',') ? index : 0; skips > 0; skips--) {
        list += strcspn(list, ",");
        list += *list == ',';
    }
    return (struct span){list, strcspn(list, ",")};
}

static int add_events(meter_list *meters, struct sheet *sheet, const perch_events *events,
                      const char *cgroups, perch_error *error) {
    int status = 0;
    for (size_t first = 0, end; status == 0 && first < perch_events_count(events); first = end) {
        end = events_group_end(events, first);
        struct span name = cgroup_of_event(cgroups, first);
        const char *cgroup =
            name.length ? arena_text(&sheet->arena, name.start, name.length) : NULL;
        if (name.length && !cgroup)
            return fail_memory(error);
        status = add_group(meters, sheet, events, first, end, cgroup, error);
    }
    return status;
}

int meters_lay_out(meter_list *meters, struct sheet *sheet, const perch_events *events,
                   perch_error *error) {
    const char *cgroups = sheet->options->cgroups, *each = sheet->options->each_cgroup;
    size_t count = perch_events_count(events);
    if (cgroups && strchr(cgroups, ',') && cgroup_of_event(cgroups, count).length)
        return fail(error, PERCH_INVALID,
                    "there are more cgroups than events, which they pair up "
                    "with; --for-each-cgroup counts every event in each");
    if (!each)
        return add_events(meters, sheet, events, cgroups ? cgroups : "", error);
    int status = 0;
    for (struct span name; status == 0 && text_next_item(&each, ',', &name);) {
        const char *cgroup = arena_text(&sheet->arena, name.start, name.length);
        status = cgroup ? add_events(meters, sheet, events, cgroup, error) : fail_memory(error);
    }
    return status;
}

void meters_free(meter_list *meters) {
    vec_each (meter, meters) {
        meter_close(meter);
        perch_events_free(meter->events);
        vec_free(&meter->columns);
    }
    vec_free(meters);
}

static int open_counters(struct meter *meter, const perch_stat_options *options,
                         perch_workload *workload, perch_error *error) {
    const perch_target target = {
        sizeof target,           .workload = workload,
        .pids = options->pids,   .tids = options->tids,
        .cgroup = meter->cgroup, .all_cpus = options->all_cpus && !meter->cgroup,
        .cpus = options->cpus,   .names = options->names,
        .user = options->user,   .children = options->children,
    };
    const perch_event_options event_options = {
        sizeof event_options,
        .inherit = !options->no_inherit && !options->all_cpus,
        .enable_on_exec = workload && !options->delay_ns,
        .exclude_kernel = options->user_only,
        .exclude_hypervisor = options->user_only || options->kernel_only,
        .exclude_user = options->kernel_only,
    };
    const perch_counters_options counters_options = {sizeof counters_options, &event_options,
                                                     .skip_unavailable = true};
    return perch_counters_open(meter->events, &target, &counters_options, &meter->counters, error);
}

static int prepare_event(struct meter *meter, struct sheet *sheet, size_t event,
                         perch_error *error) {
    /* What the machine lacks is shown as such, but a refusal is one that the user can lift. */
    const perch_error *failure = perch_counters_failure(meter->counters, event);
    if (failure && failure->reason == PERCH_NOT_PERMITTED)
        return fail(error, failure->reason, "%s", failure->message);

    struct sheet_column *column = &sheet->columns.items[meter->columns.items[event]];
    const char *name = perch_counters_name(meter->counters, event);
    if (!text_equal(name, column->name) &&
        !(column->name = arena_format(&sheet->arena, "%s", name)))
        return fail_memory(error);
    if (failure && !column->failure &&
        !(column->failure = arena_format(&sheet->arena, "%s", failure->message)))
        return fail_memory(error);
    const char *const *filters = sheet->options->filters;
    const char *filter =
        filters && column->event->tracepoint ? filters[column->event->index] : NULL;
    return filter && !failure ? perch_counters_set_filter(meter->counters, event, filter, error)
                              : 0;
}

static int find_rows(struct meter *meter, struct sheet *sheet, perch_error *error) {
    vec_each (row, &sheet->rows)
        row->cpu_count = 0;
    const perch_place *place;
    while ((place = perch_counters_place(meter->counters, meter->rows.count))) {
        struct sheet_row *row = sheet_row_of(sheet, place);
        if (!row || !vec_push(&meter->rows, (size_t)(row - sheet->rows.items)))
            return fail_memory(error);
        row->cpu_count++;
    }
    meter->readings = calloc(meter->rows.count + 1, meter->columns.count * sizeof *meter->readings);
    return meter->readings ? 0 : fail_memory(error);
}

int meter_open(struct meter *meter, struct sheet *sheet, perch_workload *workload,
               perch_error *error) {
    int status = open_counters(meter, sheet->options, workload, error);
    for (size_t i = 0; status == 0 && i < meter->columns.count; i++)
        status = prepare_event(meter, sheet, i, error);
    return status < 0 ? status : find_rows(meter, sheet, error);
}

void meter_close(struct meter *meter) {
    perch_counters_close(meter->counters);
    free(meter->readings);
    vec_free(&meter->rows);
    meter->counters = NULL;
    meter->readings = NULL;
}

int meter_read(struct meter *meter, struct sheet *sheet, perch_error *error) {
    size_t count = meter->columns.count;
    perch_reading *after = meter->readings + meter->rows.count * count;
    for (size_t place = 0; place < meter->rows.count; place++) {
        int status = perch_counters_read_place(meter->counters, place, after, count, error);
        if (status < 0)
            return status;
        perch_reading *before = meter->readings + place * count;
        struct sheet_cell *cells = sheet->rows.items[meter->rows.items[place]].cells;
        for (size_t i = 0; i < count; i++)
            sheet_add_change(&cells[meter->columns.items[i]], &before[i], &after[i]);
        memcpy(before, after, count * sizeof *after);
    }
    return 0;
}
