/* Putting a capture together, and starting it. */
#include "capture/capture.h"

#include <errno.h>
#include <fcntl.h>

#include "base/error.h"
#include "base/file.h"

int capture_new_header(const perch_capture *capture, perch_header **result, perch_error *error) {
    const struct setup *setup = &capture->setup;
    int status = perch_header_new(result, error);
    if (status < 0)
        return status;
    perch_header *header = *result;
    status = counters_describe(setup->counters, &header->events, error);
    if (status == 0 && setup->off_cpu_at != SIZE_MAX) {
        /* perf knows off-CPU time by this kind of event. */
        header->events.all.items[setup->off_cpu_at]->attr.config = PERF_COUNT_SW_BPF_OUTPUT;
    }
    if (status == 0 && setup->waking_format) {
        /* Its samples are written without the tracepoint's fields. */
        struct attr *attr = &header->events.all.items[setup->off_cpu_at + 1]->attr;
        attr->type = PERF_TYPE_SOFTWARE;
        attr->config = PERF_COUNT_SW_DUMMY;
    }
    if (status == 0)
        status = perch_header_set_host(header, capture->argv, error);
    if (status == 0 && setup->tracing_data.size)
        status = perch_header_set_bytes(header, PERCH_FEATURE_TRACING_DATA,
                                        setup->tracing_data.bytes, setup->tracing_data.size, error);
    return status;
}

static bool copy_argv(perch_capture *capture, const char *const *argv) {
    size_t count = 0;
    while (argv[count])
        count++;
    capture->argv = arena_new(&capture->arena, const char *, count + 1);
    for (size_t i = 0; capture->argv && i < count; i++)
        if (!(capture->argv[i] = arena_text(&capture->arena, argv[i], strlen(argv[i]))))
            return false;
    return capture->argv;
}

static int open_plumbing(perch_capture *capture, const perch_capture_options *options,
                         perch_error *error) {
    int status = queue_init(&capture->queue);
    if (status < 0 || pipe2(capture->request_fds, O_CLOEXEC | O_NONBLOCK) < 0)
        return fail_errno(error, errno, "cannot set up a capture");
    if (options->argv && !copy_argv(capture, options->argv))
        return fail_memory(error);
    return options->control ? channel_open(&capture->channel, options->control, error) : 0;
}

static int connect_source(perch_capture *capture, const perch_capture_options *options,
                          perch_error *error) {
    struct drain *drain = &capture->drain;
    drain->setup = &capture->setup;
    drain->events = &capture->header->events;
    drain->channel = &capture->channel;
    drain->request_fd = capture->request_fds[0];
    drain->delay_ns = options->delay_ns;
    drain->duration_ns = options->duration_ns;
    return live_source_init(&capture->live, drain, options, error);
}

int perch_capture_open(const perch_events *events, const perch_target *target,
                       const perch_capture_options *given, perch_capture **result,
                       perch_error *error) {
    perch_capture_options options;
    int status = load_options(&options, given, error);
    if (status < 0)
        return status;
    perch_capture *capture = calloc(1, sizeof *capture);
    if (!capture)
        return fail_memory(error);
    capture->listener = options.listener;
    capture->setup.rings = NO_RINGS;
    capture->channel = NO_CHANNEL;
    capture->request_fds[0] = capture->request_fds[1] = -1;
    capture->drain.queue = &capture->queue;

    status = open_plumbing(capture, &options, error);
    if (status == 0)
        status = setup_open(&capture->setup, events, target, &options, error);
    if (status == 0)
        status = capture_new_header(capture, &capture->header, error);
    if (status == 0)
        status = connect_source(capture, &options, error);
    if (status < 0) {
        perch_capture_close(capture);
        return status;
    }
    capture->summary.lacks_cycles = capture->setup.lacks_cycles;
    *result = capture;
    return 0;
}

void perch_capture_close(perch_capture *capture) {
    if (!capture)
        return;
    perch_capture_request(capture, PERCH_REQUEST_STOP);
    drain_free(&capture->drain);
    live_source_free(&capture->live);
    queue_free(&capture->queue);
    channel_close(&capture->channel);
    close_descriptor(&capture->request_fds[0]);
    close_descriptor(&capture->request_fds[1]);
    perch_header_free(capture->header);
    setup_free(&capture->setup);
    arena_free(&capture->arena);
    free(capture);
}

static void send_request(perch_capture *capture, perch_request request) {
    int interrupted_errno = errno;
    file_write_all(capture->request_fds[1], &(uint8_t){request}, 1);
    errno = interrupted_errno;
}

void perch_capture_request(perch_capture *capture, perch_request request) {
    if (request == PERCH_REQUEST_STOP)
        capture->was_told_to_stop = true;
    send_request(capture, request);
}

void capture_stop(perch_capture *capture) {
    send_request(capture, PERCH_REQUEST_STOP);
}

int perch_capture_fd(const perch_capture *capture) {
    return capture->queue.ready_fd;
}

/* The events of a workload start by themselves, at its exec. Those of whole CPUs do not. */
static int enable_events(struct setup *setup, perch_error *error) {
    if (setup->starts_at_exec)
        return counters_switch(setup->counters, 0,
                               setup->starts_disabled ? 0 : setup->whole_cpu_count, true, error);
    size_t first = setup->starts_disabled ? setup->sampled_count : 0;
    return counters_switch(setup->counters, first, setup->counters->all.count, true, error);
}

int capture_start(perch_capture *capture, perch_error *error) {
    if (capture->has_started)
        return fail(error, PERCH_INVALID, "a capture can be started only once");
    capture->has_started = true;
    perch_workload *workload = capture->setup.counters->places.workload;
    int status = lookout_scan(&capture->live.lookout, error);
    if (status == 0)
        status = enable_events(&capture->setup, error);
    uint64_t enabled_at = setup_now(&capture->setup);
    if (status == 0 && capture->drain.watcher)
        status = watcher_start(capture->drain.watcher, error);
    if (status == 0)
        status = drain_start(&capture->drain, error);
    if (status == 0)
        status = live_source_announce_running(&capture->live, enabled_at, error);
    /* A thread that is born during the first enabling may miss it, and pass that on to others. */
    if (status == 0 && capture->setup.counters->places.kind == OF_RUNNING_TASKS)
        status = enable_events(&capture->setup, error);
    if (status == 0 && workload)
        status = perch_workload_start(workload, error);
    if (status == 0)
        setup_tell_of_limits(&capture->setup, capture->listener);
    capture->drain.is_listening = true;
    return status;
}

int perch_capture_samples(perch_capture *capture, const perch_input *input, perch_samples **result,
                          perch_error *error) {
    struct source source = capture_source(capture);
    perch_samples *samples;
    int status = samples_open(&source, input, NULL, &samples, error);
    if (status < 0)
        return status;
    live_source_set_consumer(&capture->live, samples);
    status = capture_start(capture, error);
    if (status < 0)
        perch_samples_close(samples);
    else
        *result = samples;
    return status;
}
