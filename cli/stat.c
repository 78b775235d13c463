#include <errno.h>
#include <fcntl.h>
#include <perch/stat.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "cli.h"

/* The flags that do not go straight into the library's options. */
struct wishes {
    struct event_flags events;
    const char **details, *path;
    unsigned repeats, log_fd;
    bool by_thread, by_cpu, by_core, by_socket;
    bool topdown, appends, groups_digits, plain_digits;
};

static perch_stat *volatile running;

static void stop_running(void) {
    if (running)
        perch_stat_stop(running);
}

/* Returns the command. */
static char **read_flags(perch_stat_options *options, struct wishes *wishes, int argc,
                         char **argv) {
    const struct flag flags[] = {
        {'e', "event", "EVENTS", FLAG_MANY, &wishes->events.texts,
         "what to count; see `perch list`"},
        {'d', "detailed", NULL, FLAG_MANY, &wishes->details, "add cache events; up to -ddd"},
        {'M', "metrics", "NAMES", FLAG_LIST, &options->metrics,
         "count for these figures, as in IPC,branch_miss_rate,l1d_miss_rate"},
        {0, "topdown", NULL, FLAG_ON, &wishes->topdown, "what became of the pipeline's slots"},
        {'n', "null", NULL, FLAG_ON, &options->no_events, "only take the time"},
        {0, "filter", "FILTER", FLAG_MANY, &wishes->events.filter_texts,
         "for the tracepoints of the last -e, as in 'fd == 1'"},
        {0, "all-user", NULL, FLAG_ON, &options->user_only, "user space only"},
        {0, "all-kernel", NULL, FLAG_ON, &options->kernel_only, "the kernel only"},

        {'p', "pid", "PIDS", FLAG_LIST, &options->pids, "running processes"},
        {0, "name", "NAMES", FLAG_LIST, &options->names, "the processes of these names"},
        {'u', "uid", "USER", FLAG_TEXT, &options->user, "the processes of this user"},
        {0, "children", NULL, FLAG_ON, &options->children,
         "also the descendants that they already have"},
        {'t', "tid", "TIDS", FLAG_LIST, &options->tids, "running threads"},
        {'a', "all-cpus", NULL, FLAG_ON, &options->all_cpus, "all tasks"},
        {'C', "cpu", "CPUS", FLAG_LIST, &options->cpus, "all tasks on these CPUs"},
        {'G', "cgroup", "NAMES", FLAG_LIST, &options->cgroups, "a cgroup, or one for each event"},
        {0, "for-each-cgroup", "NAMES", FLAG_LIST, &options->each_cgroup, "all events in each"},
        {'i', "no-inherit", NULL, FLAG_ON, &options->no_inherit, "not new threads and children"},

        {'r', "repeat", "N", FLAG_UNSIGNED, &wishes->repeats,
         "mean and spread of N runs; 0 runs until Ctrl-C"},
        {'D', "delay", "MILLISECONDS", FLAG_MILLISECONDS, &options->delay_ns, "start late"},
        {0, "timeout", "MILLISECONDS", FLAG_MILLISECONDS, &options->duration_ns,
         "stop after this long"},
        {'I', "interval-print", "MILLISECONDS", FLAG_MILLISECONDS, &options->interval_ns,
         "print this often"},
        {0, "interval-count", "N", FLAG_UNSIGNED, &options->interval_count,
         "stop after N of those"},

        {'A', "no-aggr", NULL, FLAG_ON, &wishes->by_cpu, "a line for each CPU"},
        {0, "per-core", NULL, FLAG_ON, &wishes->by_core, "for each core"},
        {0, "per-socket", NULL, FLAG_ON, &wishes->by_socket, "for each socket"},
        {0, "per-thread", NULL, FLAG_ON, &wishes->by_thread, "for each thread"},
        {'x', "field-separator", "TEXT", FLAG_TEXT, &options->separator, "print CSV"},
        {'j', "json", NULL, FLAG_ON, &options->json, "print JSON Lines"},
        {0, "json-output", NULL, FLAG_ON, &options->json},
        {'B', "big-num", NULL, FLAG_ON, &wishes->groups_digits, "group digits, as on a terminal"},
        {0, "no-big-num", NULL, FLAG_ON, &wishes->plain_digits, "do not"},
        {0, "no-scale", NULL, FLAG_ON, &options->no_scale, "leave multiplexed counts as they are"},
        {'o', "output", "FILE", FLAG_TEXT, &wishes->path, "write there, not to standard error"},
        {0, "append", NULL, FLAG_ON, &wishes->appends, "keep what that file has"},
        {0, "log-fd", "N", FLAG_UNSIGNED, &wishes->log_fd, "write to this descriptor"},
        {0},
    };
    return argv + parse_flags(&stat_command, flags, true, argc, argv);
}

static void grant(perch_stat_options *options, const struct wishes *wishes) {
    if (wishes->by_thread + wishes->by_cpu + wishes->by_core + wishes->by_socket > 1)
        wrong_call(&stat_command, "give only one of -A, --per-core, --per-socket and --per-thread");
    if (wishes->repeats != 1 && (!*options->command || options->interval_ns))
        wrong_call(&stat_command, "-r needs a command, and does not go with -I");
    if (options->interval_ns && options->interval_ns < NS_PER_MS)
        wrong_call(&stat_command, "-I takes at least 1ms");
    options->split = wishes->by_thread   ? PERCH_SPLIT_BY_THREAD
                     : wishes->by_cpu    ? PERCH_SPLIT_BY_CPU
                     : wishes->by_core   ? PERCH_SPLIT_BY_CORE
                     : wishes->by_socket ? PERCH_SPLIT_BY_SOCKET
                                         : PERCH_SPLIT_NONE;
    if (wishes->topdown)
        options->metrics =
            options->metrics ? join_text(options->metrics, ',', "TopdownL1") : "TopdownL1";
    while (wishes->details && wishes->details[options->detail])
        options->detail++;
    if (options->separator && strcmp(options->separator, "\\t") == 0)
        options->separator = "\t";
}

static int grant_events(perch_stat_options *options, struct event_flags *flags, char **argv,
                        perch_error *error) {
    for (const char **text = flags->texts; text && *text; text++)
        options->events = options->events ? join_text(options->events, ',', *text) : *text;
    if (!flags->filter_texts)
        return 0;
    int status = parse_event_flags(&stat_command, flags, argv, error);
    perch_events_free(flags->events);
    options->filters = flags->filters;
    return status;
}

static struct output open_results(const perch_stat_options *options, const struct wishes *wishes) {
    if (!wishes->path)
        return (struct output){(int)wishes->log_fd};
    struct output output = {.path = wishes->path};
    /* Intervals are read while they are written, so they cannot wait for a rename. */
    if (strcmp(wishes->path, "-") == 0 || !(wishes->appends || options->interval_ns))
        output = output_open(wishes->path);
    else
        output.fd =
            open(wishes->path,
                 O_WRONLY | O_CREAT | O_CLOEXEC | (wishes->appends ? O_APPEND : O_TRUNC), 0666);
    if (output.fd < 0) {
        say("cannot write %s: %s", wishes->path, strerror(errno));
        exit(EXIT_FAILURE);
    }
    if (output.path && !options->json)
        dprintf(output.fd, "# started on %s\n", ctime(&(time_t){time(NULL)}));
    return output;
}

/* Returns the exit status of the last workload that failed, or a failure of our own. */
static int count(char **command, unsigned repeats, perch_error *error) {
    int result = EXIT_SUCCESS;
    for (unsigned done = 0; (!repeats || done < repeats) && !is_interrupted(); done++) {
        perch_workload *workload;
        int status = open_next_workload(command, &workload, error);
        if (status < 0)
            return status;
        /* An interrupted command is counted to its end. */
        prepare_to_measure(workload, workload ? NULL : stop_running);
        status = perch_stat_run(running, workload, error);
        int workload_result = end_workload(workload);
        if (status < 0)
            return status;
        result = workload_result ? workload_result : result;
    }
    int status = perch_stat_finish(running, error);
    return status < 0 ? status : result;
}

static int run(int argc, char **argv) {
    perch_stat_options options = {sizeof options, &terminal_listener};
    struct wishes wishes = {.repeats = 1, .log_fd = STDERR_FILENO};
    char **command = read_flags(&options, &wishes, argc, argv);
    options.command = (const char *const *)command;
    grant(&options, &wishes);
    perch_error error;
    int status = grant_events(&options, &wishes.events, argv, &error);
    if (status < 0)
        return exit_status(status, &error);
    struct output output = open_results(&options, &wishes);
    options.group_digits = !wishes.plain_digits && (wishes.groups_digits || isatty(output.fd));

    perch_stat *stat = NULL;
    status = perch_stat_open(&options, output.fd, &stat, &error);
    running = stat;
    if (status == 0)
        status = count(command, wishes.repeats, &error);
    running = NULL;
    perch_stat_close(stat);
    int failure = output_close(&output, status, &error);
    if (status == -ENOENT && *command &&
        (strcmp(*command, "record") == 0 || strcmp(*command, "report") == 0))
        say("there is no `stat %s`, which is perf's; keep counts with `perch stat --json -o FILE`",
            *command);
    return failure ? failure : status;
}

const struct command stat_command = {
    "stat", "[--] [COMMAND [ARGUMENTS]]",
    "Count events in a command, running tasks or the whole machine", run};
