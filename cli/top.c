#include <errno.h>
#include <fcntl.h>
#include <perch/capture.h>
#include <perch/top.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "cli.h"
#include "screen.h"

struct session {
    perch_events *events;
    perch_target target;
    perch_capture *capture;
    perch_samples *samples;
    perch_top *top;
    perch_browser *browser; /* NULL when tables are printed */
};

static int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* The screen and the keyboard are the table's, so the command gets /dev/null for a terminal. */
static int open_workload(char **argv, perch_workload **workload, perch_error *error) {
    int null = open("/dev/null", O_RDWR | O_CLOEXEC), saved[STDERR_FILENO + 1];
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        saved[fd] = isatty(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
        if (saved[fd] >= 0)
            dup2(null, fd);
    }
    int status = perch_workload_open((const char *const *)argv, NULL, workload, error);
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        if (saved[fd] >= 0) {
            dup2(saved[fd], fd);
            close(saved[fd]);
        }
    }
    close(null);
    return status;
}

static int print_table(perch_top *top, perch_error *error) {
    enum { PAGE_ROWS = 25, PAGE_COLUMNS = 200 };
    const char *text;
    int status = perch_top_table(top, PAGE_ROWS, PAGE_COLUMNS, &text, error);
    if (status == 0) {
        printf("%s\n", text);
        fflush(stdout);
    }
    return status;
}

static int show(const struct session *session, perch_error *error) {
    if (!session->browser)
        return print_table(session->top, error);
    int status = perch_browser_update(session->browser, error);
    return status < 0 ? status : screen_draw(session->browser, error);
}

/* Returns 0 once the user has quit. */
static int wait_for_input(const struct session *session, int64_t timeout_ms, perch_error *error) {
    struct pollfd samples = {perch_capture_fd(session->capture), POLLIN};
    int timeout = timeout_ms > 0 ? (int)timeout_ms : 0;
    if (session->browser)
        return screen_serve(session->browser, samples.fd, timeout, error);
    poll(&samples, 1, timeout);
    return 1;
}

static int keep_showing(const struct session *session, int64_t delay_ms, perch_error *error) {
    for (int64_t next = now_ms() + delay_ms / 4; !is_interrupted();) {
        int status = perch_top_read(session->top, error);
        if (status > 0 || status == -EAGAIN)
            status = wait_for_input(session, status == -EAGAIN ? next - now_ms() : 0, error);
        if (status <= 0)
            return status;
        if (now_ms() < next)
            continue;
        if ((status = show(session, error)) < 0)
            return status;
        next = now_ms() + delay_ms;
    }
    return 0;
}

static int open_browser(struct session *session, const perch_browser_options *options,
                        perch_error *error) {
    if (screen_enter(error) < 0) {
        say("%s, so tables are printed", error->message);
        return 0;
    }
    int status = perch_browser_open_live(session->top, options, &session->browser, error);
    return status < 0 ? status : screen_draw(session->browser, error);
}

/* `browsing` is NULL to print tables. */
static int watch(struct session *session, const perch_browser_options *browsing, int64_t delay_ms,
                 perch_error *error) {
    int status = browsing ? open_browser(session, browsing, error) : 0;
    if (status == 0)
        status = keep_showing(session, delay_ms, error);
    screen_leave();
    /* A last table stays in view. */
    return status < 0 ? status : print_table(session->top, error);
}

static int start(struct session *session, const char *events, const perch_capture_options *options,
                 const perch_input *input, perch_error *error) {
    int status = events ? perch_events_new(NULL, &session->events, error) : 0;
    if (status >= 0 && events)
        status = perch_events_parse(session->events, events, error);
    if (status >= 0)
        status = perch_capture_open(session->events, &session->target, options, &session->capture,
                                    error);
    if (status >= 0)
        status = perch_capture_samples(session->capture, input, &session->samples, error);
    return status < 0 ? status : perch_top_open(session->samples, &session->top, error);
}

static void finish(struct session *session) {
    perch_browser_close(session->browser);
    perch_top_close(session->top);
    perch_samples_close(session->samples);
    perch_capture_close(session->capture);
    perch_events_free(session->events);
    if (session->top && session->target.workload)
        end_workload(session->target.workload);
    else
        perch_workload_close(session->target.workload);
}

static int run(int argc, char **argv) {
    struct session session = {.target.size = sizeof(perch_target)};
    perch_event_options rate = {.size = sizeof rate};
    perch_capture_options options = {sizeof options, &screen_listener, &rate};
    perch_input input = {.size = sizeof input, .listener = &screen_listener};
    const char *events = NULL;
    const char **folders = NULL;
    bool with_stacks = false, browses = isatty(STDOUT_FILENO);
    double delay = 1;
    const struct flag flags[] = {
        {'p', "pid", "LIST", FLAG_LIST, &session.target.pids, "watch these processes"},
        {0, "name", "NAMES", FLAG_LIST, &session.target.names, "the processes of these names"},
        {'u', "uid", "USER", FLAG_TEXT, &session.target.user, "the processes of this user"},
        {0, "children", NULL, FLAG_ON, &session.target.children,
         "also the descendants that they already have"},
        {'t', "tid", "LIST", FLAG_LIST, &session.target.tids, "watch these threads"},
        {'a', "all-cpus", NULL, FLAG_ON, &session.target.all_cpus, "watch every task"},
        {'C', "cpu", "LIST", FLAG_LIST, &session.target.cpus, "watch these CPUs, as in 0,2-3"},
        {'e', "event", "EVENT", FLAG_TEXT, &events, "what to sample (cycles, or else cpu-clock)"},
        {'F', "freq", "HZ", FLAG_U64, &rate.frequency, "samples a second (999)"},
        {'g', NULL, NULL, FLAG_ON, &with_stacks,
         "unwind: total costs, and Python, Java and JavaScript"},
        {0, "call-graph", "HOW", FLAG_TEXT, &options.call_graph,
         "the same, with dwarf[,SIZE] or fp"},
        {'d', "delay", "SECONDS", FLAG_SECONDS, &delay, "the time between tables (1)"},
        {0, "no-inline", NULL, FLAG_ON, &input.no_inline, "leave out inlined functions"},
        {0, "source-dir", "FOLDER", FLAG_MANY, &folders, "look for source files here first"},
        {0, "stdio", NULL, FLAG_OFF, &browses, "print tables, as for a pipe"},
        {0, "tui", NULL, FLAG_IGNORED},
        {0},
    };
    int first = parse_flags(&top_command, flags, true, argc, argv);
    const perch_target *target = &session.target;
    if (first == argc && !names_target(target))
        wrong_call(&top_command,
                   "name a command, or what to watch with -p, --name, -u, -t, -a or -C");
    if (delay < 0.05 || delay > 3600)
        wrong_call(&top_command, "--delay takes 0.05 to 3600 seconds");
    if (!options.call_graph)
        options.call_graph = with_stacks ? "dwarf" : "none";
    input.no_lines = !browses;
    perch_browser_options browsing = {sizeof browsing, join_paths(folders)};

    perch_error error;
    int status = first < argc ? open_workload(argv + first, &session.target.workload, &error) : 0;
    prepare_to_measure(target->workload, NULL);
    if (status >= 0)
        status = start(&session, events, &options, &input, &error);
    if (status >= 0)
        status = watch(&session, browses ? &browsing : NULL, (int64_t)(delay * 1000), &error);
    finish(&session);
    return exit_status(status, &error);
}

const struct command top_command = {"top", "[-- COMMAND]",
                                    "Browse the hot functions as they run; q quits", run};
