/* `perch stat`: choosing the events, and the course of a run. */
#include <sys/resource.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "kernel/counters.h"
#include "kernel/open.h"
#include "stat/layout.h"
#include "stat/meter.h"
#include "stat/metrics.h"
#include "stat/watch.h"

struct perch_stat {
    perch_stat_options options;
    perch_events *events;
    struct sheet sheet;
    meter_list meters;
    struct watch watch;
    struct left_out left_out;
    atomic_bool is_stopped;
    struct out out;
};

static const char *contradiction(const perch_stat_options *options) {
    if (options->split > PERCH_SPLIT_BY_SOCKET)
        return "there is no such split";
    if (names_tasks(options) && options->all_cpus)
        return "count either tasks (-p, -t, -u, --name) or all CPUs (-a, -G)";
    if (options->split == PERCH_SPLIT_BY_THREAD && !names_tasks(options))
        return "counts by thread need a running process (-p) or threads (-t)";
    if (options->split >= PERCH_SPLIT_BY_CPU && !options->all_cpus)
        return "counts by CPU, core or socket need all tasks as the target (-a or -C)";
    if (options->cgroups && options->each_cgroup)
        return "give -G or --for-each-cgroup, not both";
    if (options->interval_count && !options->interval_ns)
        return "a number of intervals needs their length (-I)";
    if (options->user_only && options->kernel_only)
        return "count only user space or only the kernel, not both";
    if (options->separator && (options->json || !*options->separator))
        return "CSV (-x) needs a separator, and does not go with JSON";
    return NULL;
}

static int add_default_events(perch_events *events, bool all_cpus, perch_error *error) {
    int status = perch_events_parse(events, all_cpus ? "cpu-clock" : "task-clock", error);
    if (status == 0)
        status =
            perch_events_parse(events, "context-switches,cpu-migrations,page-faults,cycles", error);
    /* Most CPUs lack these two, so their absence is not worth a line. */
    if (status == 0 && event_probe(PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND) == 0)
        status = perch_events_parse(events, "stalled-cycles-frontend", error);
    if (status == 0 && event_probe(PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND) == 0)
        status = perch_events_parse(events, "stalled-cycles-backend", error);
    return status < 0 ? status
                      : perch_events_parse(events, "instructions,branches,branch-misses", error);
}

static int choose_events(perch_stat *stat, perch_error *error) {
    static const char *const details[] = {
        "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
        ("L1-icache-loads,L1-icache-load-misses,"
         "dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses"),
        "L1-dcache-prefetches,L1-dcache-prefetch-misses",
    };
    const perch_stat_options *options = &stat->options;
    int status = perch_events_new(NULL, &stat->events, error);
    if (status < 0 || options->no_events)
        return status;
    if (options->events)
        status = perch_events_parse(stat->events, options->events, error);
    else if (!options->metrics)
        status = add_default_events(stat->events, options->all_cpus, error);
    if (status == 0 && options->metrics)
        status = metrics_add_events(stat->events, options, error);
    for (size_t i = 0; status == 0 && i < MIN(options->detail, COUNT_OF(details)); i++)
        status = perch_events_parse(stat->events, details[i], error);
    return status;
}

static int prepare(perch_stat *stat, perch_error *error) {
    perch_stat_options *options = &stat->options;
    if (options->command && !*options->command)
        options->command = NULL;
    options->all_cpus |= options->cgroups || options->each_cgroup ||
                         (!names_tasks(options) && (options->cpus || !options->command));
    int status = choose_events(stat, error);
    if (status < 0)
        return status;

    size_t uncore = 0, filtered = 0;
    vec_each (spec, &stat->events->specs) {
        uncore += spec->is_uncore;
        filtered += options->filters && spec->tracepoint && options->filters[spec->index];
    }
    /* Uncore events cannot follow a command, so as in perf it only sets the time. */
    options->all_cpus |= uncore && uncore == stat->events->specs.count && !names_tasks(options);
    const char *problem =
        options->filters && !filtered ? "a filter needs a tracepoint" : contradiction(options);
    if (problem)
        return fail(error, PERCH_INVALID, "%s", problem);
    stat->sheet.options = options;
    return meters_lay_out(&stat->meters, &stat->sheet, stat->events, error);
}

int perch_stat_open(const perch_stat_options *options, int fd, perch_stat **result,
                    perch_error *error) {
    perch_stat *stat = calloc(1, sizeof *stat);
    if (!stat)
        return fail_memory(error);
    stat->out = out_to_fd(fd);
    int status = load_options(&stat->options, options, error);
    if (status == 0)
        status = prepare(stat, error);
    if (status < 0)
        perch_stat_close(stat);
    else
        *result = stat;
    return status;
}

void perch_stat_close(perch_stat *stat) {
    if (!stat)
        return;
    meters_free(&stat->meters);
    sheet_free(&stat->sheet);
    perch_events_free(stat->events);
    out_free(&stat->out);
    free(stat);
}

void perch_stat_stop(perch_stat *stat) {
    stat->is_stopped = true;
}

static uint64_t timeval_ns(struct timeval time) {
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * 1000;
}

static struct run_times read_times(void) {
    struct rusage children = {0};
    getrusage(RUSAGE_CHILDREN, &children);
    return (struct run_times){clock_ns(CLOCK_MONOTONIC), timeval_ns(children.ru_utime),
                              timeval_ns(children.ru_stime)};
}

/* Ends a run or an interval that began at `*since`, which becomes the start of the next. */
static int collect(perch_stat *stat, struct run_times *since, perch_error *error) {
    const struct run_times now = read_times();
    vec_each (meter, &stat->meters) {
        int status = meter_read(meter, &stat->sheet, error);
        if (status < 0)
            return status;
    }
    sheet_end_run(&stat->sheet, (struct run_times){now.elapsed_ns - since->elapsed_ns,
                                                   now.user_ns - since->user_ns,
                                                   now.system_ns - since->system_ns});
    *since = now;
    return 0;
}

static int count_intervals(perch_stat *stat, struct run_times since, uint64_t deadline_ns,
                           perch_error *error) {
    const perch_stat_options *options = &stat->options;
    const uint64_t start_ns = since.elapsed_ns, length_ns = options->interval_ns;
    int status = 0;
    bool is_last = false;
    for (uint64_t count = 1; status == 0 && !is_last; count++) {
        /* Intervals keep to their grid, and those that a slow reader has missed are merged. */
        uint64_t end_ns =
            start_ns + ((clock_ns(CLOCK_MONOTONIC) - start_ns) / length_ns + 1) * length_ns;
        int ended = watch_until(&stat->watch, MIN(end_ns, deadline_ns), error);
        is_last = ended || end_ns >= deadline_ns || count == options->interval_count;
        sheet_forget_runs(&stat->sheet);
        status = ended < 0 ? ended : collect(stat, &since, error);
        if (status < 0)
            return status;
        stat_print_interval(&stat->out, &stat->sheet, since.elapsed_ns - start_ns, count == 1);
        status = out_flush(&stat->out, error);
    }
    return status;
}

static int enable_meters(perch_stat *stat, perch_error *error) {
    int status = 0;
    for (size_t i = 0; status == 0 && i < stat->meters.count; i++)
        status = perch_counters_enable(stat->meters.items[i].counters, error);
    return status;
}

/* Starts the command and the counters, and notes when. */
static int start(perch_stat *stat, bool counts_command, struct run_times *since,
                 perch_error *error) {
    perch_workload *workload = stat->watch.workload;
    uint64_t delay_ns = stat->options.delay_ns;
    *since = read_times();
    int status = counts_command || delay_ns ? 0 : enable_meters(stat, error);
    if (status == 0 && workload)
        status = perch_workload_start(workload, error);
    if (status < 0 || !delay_ns)
        return status;
    status = watch_until(&stat->watch, since->elapsed_ns + delay_ns, error);
    since->elapsed_ns = clock_ns(CLOCK_MONOTONIC);
    return status < 0 ? status : enable_meters(stat, error);
}

/* Scripts read CSV and JSON from where notes go, so they get none. */
static const perch_listener *listener_of(const perch_stat *stat) {
    return stat->options.json || stat->options.separator ? NULL : stat->options.listener;
}

static bool watch_left_out(perch_stat *stat) {
    if (!stat->watch.counters)
        return true;
    const struct places *places = &stat->watch.counters->places;
    places_tell_of_forbidden(places, listener_of(stat));
    stat->watch.left_out = &stat->left_out;
    stat->watch.listener = listener_of(stat);
    return stat->options.no_inherit || left_out_find(&stat->left_out, places);
}

static int count(perch_stat *stat, perch_error *error) {
    const perch_stat_options *options = &stat->options;
    bool counts_command = !options->all_cpus && !names_tasks(options);
    vec_each (meter, &stat->meters) {
        int status =
            meter_open(meter, &stat->sheet, counts_command ? stat->watch.workload : NULL, error);
        if (status < 0)
            return status;
        stat->watch.counters = meter->counters;
    }
    if (!watch_left_out(stat))
        return fail_memory(error);
    struct run_times since;
    int status = start(stat, counts_command, &since, error);
    if (status < 0)
        return status;
    uint64_t deadline_ns =
        options->duration_ns ? since.elapsed_ns + options->duration_ns : NO_DEADLINE;
    if (options->interval_ns)
        return count_intervals(stat, since, deadline_ns, error);
    status = watch_until(&stat->watch, deadline_ns, error);
    return status < 0 ? status : collect(stat, &since, error);
}

int perch_stat_run(perch_stat *stat, perch_workload *workload, perch_error *error) {
    if (!workload != !stat->options.command)
        return fail(error, PERCH_INVALID, "a run has a workload if the options have a command");
    stat->watch = (struct watch){workload, .stop = &stat->is_stopped};
    int status = count(stat, error);
    left_out_look(&stat->left_out, true, listener_of(stat));
    left_out_free(&stat->left_out);
    vec_each (meter, &stat->meters)
        meter_close(meter);
    return status;
}

static bool waited_in_vain(const struct sheet *sheet, size_t column) {
    bool was_enabled = false;
    vec_each (row, &sheet->rows) {
        if (cell_has_value(&row->cells[column]))
            return false;
        was_enabled |= row->cells[column].enabled_ns.mean > 0;
    }
    return was_enabled;
}

/* One note for each kind of gap. */
static void explain_gaps(const perch_stat *stat) {
    const struct sheet_column *lacking = NULL, *starved = NULL;
    for (size_t i = stat->sheet.columns.count; i-- > 0;) {
        const struct sheet_column *column = &stat->sheet.columns.items[i];
        lacking = column->failure ? column : lacking;
        starved = waited_in_vain(&stat->sheet, i) ? column : starved;
    }
    if (lacking)
        notify(listener_of(stat), "%s", lacking->failure);
    if (starved)
        notify(listener_of(stat),
               "%s never got a counter: its group is too big for those that are free (the NMI "
               "watchdog takes one), or the run was too short for its turn; split the group, or "
               "count fewer events",
               starved->name);
}

int perch_stat_finish(perch_stat *stat, perch_error *error) {
    if (!stat->options.interval_ns)
        stat_print_totals(&stat->out, &stat->sheet);
    int status = out_flush(&stat->out, error);
    explain_gaps(stat);
    return status;
}
