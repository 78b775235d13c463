/* `perch run`: carrying out a plan. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <perch/capture.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/escape.h"
#include "base/json.h"
#include "events/plan.h"
#include "stat/tally.h"
#include "stat/watch.h"

enum { DEFAULT_SECONDS = 10 };

struct perch_run {
    const perch_plan *plan;
    perch_run_options options;
    perch_events *sampled, *tallied; /* one of them may be empty */
    size_t done;
    struct out out;
    atomic_bool is_stopped;
    _Atomic(perch_capture *) capture; /* while it records */
};

static void settle_options(perch_run_options *options, const struct plan_settings *settings) {
    if (!options->duration_ns)
        options->duration_ns = settings->duration_ns;
    if (!options->iterations)
        options->iterations = MAX(settings->iterations, 1);
    if (!options->prefix)
        options->prefix = settings->prefix ? settings->prefix : "perf";
}

int perch_run_open(const perch_plan *plan, const perch_run_options *options, int fd,
                   perch_run **result, perch_error *error) {
    if (!perch_plan_count(plan))
        return fail(error, PERCH_INVALID, "the plan has no events");
    perch_run *run = calloc(1, sizeof *run);
    if (!run)
        return fail_memory(error);
    run->plan = plan;
    run->out = out_to_fd(fd);
    int status = load_options(&run->options, options, error);
    settle_options(&run->options, &plan->settings);
    if (status == 0)
        status = plan_events(plan, PLAN_SAMPLED, &run->sampled, error);
    if (status == 0)
        status = plan_events(plan, PLAN_TALLIED, &run->tallied, error);
    if (status < 0)
        perch_run_close(run);
    else
        *result = run;
    return status;
}

void perch_run_close(perch_run *run) {
    if (!run)
        return;
    perch_events_free(run->sampled);
    perch_events_free(run->tallied);
    out_free(&run->out);
    free(run);
}

void perch_run_stop(perch_run *run) {
    run->is_stopped = true;
    perch_capture *capture = run->capture;
    if (capture)
        perch_capture_request(capture, PERCH_REQUEST_STOP);
}

/* 0 for as long as the workload runs. */
static uint64_t duration_of(const perch_run *run, const perch_workload *workload) {
    return run->options.duration_ns || workload ? run->options.duration_ns
                                                : DEFAULT_SECONDS * NS_PER_SECOND;
}

static int record(perch_run *run, perch_capture *capture, perch_error *error) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s.%zu.data", run->options.prefix, run->done) >= PATH_MAX)
        return fail(error, PERCH_TOO_LARGE, "the prefix of the recordings' paths is too long");
    const perch_capture_output options = {sizeof options, .path = path};
    const perch_capture_summary *summary;
    run->capture = capture;
    if (run->is_stopped)
        perch_run_stop(run);
    int status = perch_capture_record(capture, &options, &summary, error);
    run->capture = NULL;
    if (status == 0)
        notify(run->options.listener, "wrote %s: %" PRIu64 " samples, %" PRIu64 " lost", path,
               summary->samples, summary->lost);
    return status;
}

static int sample(perch_run *run, perch_workload *workload, perch_error *error) {
    const perch_target target = {sizeof target, .workload = workload, .all_cpus = !workload};
    const perch_capture_options options = {
        sizeof options,
        .listener = run->options.listener,
        .call_graph = "none",
        .ring_size = (size_t)run->plan->settings.buffer_size,
        .duration_ns = duration_of(run, workload),
    };
    perch_capture *capture;
    int status = perch_capture_open(run->sampled, &target, &options, &capture, error);
    if (status < 0)
        return status;
    status = record(run, capture, error);
    perch_capture_close(capture);
    return status;
}

static int let_time_pass(perch_run *run, perch_workload *workload, perch_error *error) {
    const struct watch watch = {workload, .stop = &run->is_stopped};
    uint64_t duration_ns = duration_of(run, workload);
    int status = workload ? perch_workload_start(workload, error) : 0;
    if (status == 0)
        status = watch_until(
            &watch, duration_ns ? clock_ns(CLOCK_MONOTONIC) + duration_ns : NO_DEADLINE, error);
    return MIN(status, 0);
}

static int print_tallies(perch_run *run, perch_counters *counters, perch_error *error) {
    const char *name = run->plan->settings.name;
    struct out *out = &run->out;
    if (run->done)
        out_char(out, '\n');
    if (name) {
        out_plain(out, name);
        out_text(out, run->options.iterations > 1 ? ", " : ":\n");
    }
    if (run->options.iterations > 1)
        out_format(out, "iteration %zu:\n", run->done);
    int status = tally_print(counters, out, error);
    return status < 0 ? status : out_flush(out, error);
}

/* It is written after each iteration, so that it always tells which recordings there are. */
static int write_manifest(const perch_run *run, perch_error *error) {
    const struct plan_settings *settings = &run->plan->settings;
    AUTO_CLOSE int fd =
        open(settings->manifest_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0)
        return fail_errno(error, errno, "cannot write %s", settings->manifest_path);
    AUTO_OUT struct out out = out_to_fd(fd);
    struct json json = {&out};
    json_begin_object(&json, NULL);
    json_string(&json, "config_name", settings->name);
    json_string(&json, "model_name", settings->model);
    json_unsigned(&json, "num_iterations", run->done);
    json_unsigned(&json, "num_traces", perch_plan_is_sampling(run->plan));
    json_string(&json, "output_path_prefix", run->options.prefix);
    json_end_object(&json);
    json_end_line(&json);
    return out_flush(&out, error);
}

int perch_run_iterate(perch_run *run, perch_workload *workload, perch_error *error) {
    perch_counters *counters = NULL;
    int status =
        perch_events_count(run->tallied) ? tally_open(run->tallied, workload, &counters, error) : 0;
    if (status == 0)
        status = perch_events_count(run->sampled) ? sample(run, workload, error)
                                                  : let_time_pass(run, workload, error);
    if (status == 0 && counters)
        status = print_tallies(run, counters, error);
    perch_counters_close(counters);
    if (status < 0)
        return status;
    run->done++;
    if (run->plan->settings.manifest_path && (status = write_manifest(run, error)) < 0)
        return status;
    return run->done < run->options.iterations && !run->is_stopped;
}
