#include <inttypes.h>
#include <linux/perf_event.h>
#include <math.h>
#include <perch/capture.h>
#include <perch/units.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#include "cli.h"

/* The flags that do not go straight into the library's structs. */
struct wishes {
    struct event_flags events;
    const char **labels, **functions;
    const char *frequency, *clock, *pages, *compression, *delay, *switch_output;
    double duration, rotate, backtrack;
    bool syscalls, stacks, any_branch, data, weight, cpu, cgroups, inherit, overwrite, quiet;
};

struct job {
    perch_target target;
    perch_event_options sampling;
    perch_capture_options capture;
    perch_capture_output recording;
    struct wishes wishes;
};

static perch_capture *volatile running;

static void stop_running(void) {
    if (running)
        perch_capture_request(running, PERCH_REQUEST_STOP);
}

static void take_snapshot(int number) {
    (void)number;
    if (running)
        perch_capture_request(running, PERCH_REQUEST_SNAPSHOT);
}

/* Arrays of flags outlive the function that lists them. */
#define FLAGS(...)                                                                                 \
    memcpy(allocate(sizeof(struct flag[]){__VA_ARGS__, {0}}), (struct flag[]){__VA_ARGS__},        \
           sizeof(struct flag[]){__VA_ARGS__})

static struct flag *what_flags(struct job *job) {
    struct wishes *wishes = &job->wishes;
    return FLAGS(
        {'e', "event", "EVENTS", FLAG_MANY, &wishes->events.texts,
         "what to sample (cycles or cpu-clock)"},
        {0, "filter", "FILTER", FLAG_MANY, &wishes->events.filter_texts,
         "for the tracepoints of the last -e"},
        {0, "syscalls", NULL, FLAG_ON, &wishes->syscalls, "every system call, for perch latency"},
        {0, "function", "BINARY:NAME", FLAG_MANY, &wishes->functions,
         "every entry and return of a function, likewise"},
        {'F', "freq", "HZ", FLAG_TEXT, &wishes->frequency, "samples a second (999), or max"},
        {'c', "count", "N", FLAG_U64, &job->sampling.period, "one sample every N events"},
        {'g', NULL, NULL, FLAG_ON, &wishes->stacks, "stacks for tracepoints and system calls too"},
        {0, "call-graph", "KIND", FLAG_TEXT, &job->capture.call_graph,
         "dwarf[,SIZE] (the default), fp[,defer], lbr or none"},
        {0, "no-runtimes", NULL, FLAG_ON, &job->capture.no_runtimes,
         "do not read the frames of Python, Java and JavaScript"},
        {0, "off-cpu", NULL, FLAG_ON, &job->capture.off_cpu, "also record where threads wait"},
        {0, "whole-cpus", NULL, FLAG_ON, &job->capture.whole_cpus,
         "miss no short thread; needs the privileges of -a"},
        {'b', "branch-any", NULL, FLAG_ON, &wishes->any_branch, "the last branches taken"},
        {'j', "branch-filter", "KINDS", FLAG_LIST, &job->capture.branch_filter,
         "only these branches, as in any_call,u"},
        {'d', "data", NULL, FLAG_ON, &wishes->data, "data addresses and sources"},
        {'W', "weight", NULL, FLAG_ON, &wishes->weight, "weights, such as latencies"},
        {0, "sample-cpu", NULL, FLAG_ON, &wishes->cpu, "the CPU of each sample"},
        {0, "all-cgroups", NULL, FLAG_ON, &wishes->cgroups, "the cgroup of each sample"},
        {0, "switch-events", NULL, FLAG_ON, &job->sampling.record_switches, "context switches"},
        {0, "all-user", NULL, FLAG_ON, &job->sampling.exclude_kernel, "user space only"},
        {0, "all-kernel", NULL, FLAG_ON, &job->sampling.exclude_user, "the kernel only"},
        {'k', "clockid", "CLOCK", FLAG_TEXT, &wishes->clock,
         "monotonic (the default), monotonic_raw, realtime, boottime or tai"},
        {'m', "mmap-pages", "SIZE[,AUX]", FLAG_TEXT, &wishes->pages,
         "each CPU's buffer, in pages or as in 16M"});
}

static struct flag *whom_flags(struct job *job) {
    perch_capture_options *capture = &job->capture;
    return FLAGS(
        {'p', "pid", "PIDS", FLAG_LIST, &job->target.pids, "running processes"},
        {0, "name", "NAMES", FLAG_LIST, &job->target.names, "the processes of these names"},
        {'u', "uid", "USER", FLAG_TEXT, &job->target.user, "the processes of this user"},
        {0, "children", NULL, FLAG_ON, &job->target.children,
         "also the descendants that they already have"},
        {'t', "tid", "TIDS", FLAG_LIST, &job->target.tids, "running threads"},
        {'a', "all-cpus", NULL, FLAG_ON, &job->target.all_cpus, "all tasks"},
        {'C', "cpu", "CPUS", FLAG_LIST, &job->target.cpus, "all tasks on these CPUs"},
        {'G', "cgroup", "NAME", FLAG_TEXT, &job->target.cgroup, "all tasks of a cgroup"},
        {'i', "no-inherit", NULL, FLAG_ON, &capture->no_inherit, "not new threads and children"},
        {0, "inherit", NULL, FLAG_ON, &job->wishes.inherit, "with -t, new ones too"},
        {0, "exclude-tid", "TIDS", FLAG_LIST, &capture->exclude_tids, "leave out these threads"},
        {0, "exclude-thread", "NAMES", FLAG_LIST, &capture->exclude_threads, "the same, by name"},
        {0, "exclude-process", "NAMES", FLAG_LIST, &capture->exclude_processes,
         "leave out these processes"},
        {0, "include-self", NULL, FLAG_ON, &capture->include_self, "do not leave out perch"});
}

static struct flag *when_flags(struct job *job) {
    struct wishes *wishes = &job->wishes;
    return FLAGS(
        {0, "duration", "SECONDS", FLAG_SECONDS, &wishes->duration, "stop after this long"},
        {'D', "delay", "MILLISECONDS", FLAG_TEXT, &wishes->delay,
         "start late; -1 waits for enable"},
        {0, "max-size", "SIZE", FLAG_SIZE, &job->recording.max_size,
         "stop at this size, as in 64M"},
        {0, "control", "fifo:PATH[,ACK]", FLAG_TEXT, &job->capture.control,
         "obey enable, disable, snapshot and stop"},
        {0, "backtrack", "SECONDS", FLAG_SECONDS, &wishes->backtrack,
         "write only the recent past: on SIGUSR2, snapshot and exit"},
        {0, "rotate", "SECONDS", FLAG_SECONDS, &wishes->rotate, "start a new FILE.TIME this often"},
        {0, "keep", "N", FLAG_UNSIGNED, &job->recording.keep, "delete all but the newest N files"},
        {0, "switch-output", "WHEN", FLAG_MAYBE, &wishes->switch_output,
         "rotate on SIGUSR2, or at a time or size, as in 1m or 1G"},
        {0, "switch-max-files", "N", FLAG_UNSIGNED, &job->recording.keep},
        {0, "overwrite", NULL, FLAG_ON, &wishes->overwrite, "the same as --backtrack 60"});
}

static struct flag *output_flags(struct job *job) {
    struct wishes *wishes = &job->wishes;
    return FLAGS(
        {'o', "output", "FILE", FLAG_TEXT, &job->recording.path,
         "perf.data by default; - is a pipe"},
        {'z', "compression-level", "LEVEL", FLAG_MAYBE, &wishes->compression, "compress with zstd"},
        {0, "no-unwind", NULL, FLAG_ON, &job->recording.no_unwind, "keep the raw stacks"},
        {0, "no-stitch", NULL, FLAG_ON, &job->recording.no_stitch,
         "never join a cut stack to an earlier one"},
        {0, "label", "KEY=VALUE", FLAG_MANY, &wishes->labels, "store a label"},
        {'q', "quiet", NULL, FLAG_ON, &wishes->quiet, "say nothing but failures"},
        {'B', "no-buildid", NULL, FLAG_IGNORED}, {'N', "no-buildid-cache", NULL, FLAG_IGNORED},
        {'P', "period", NULL, FLAG_IGNORED}, {'R', "raw-samples", NULL, FLAG_IGNORED},
        {'T', "timestamp", NULL, FLAG_IGNORED}, {0, "no-bpf-event", NULL, FLAG_IGNORED});
}

static uint64_t whole_number(const char *flag, const char *text, uint64_t most) {
    char *rest;
    uint64_t number = strtoull(text, &rest, 10);
    if (*text < '0' || *text > '9' || *rest || number > most)
        wrong_call(&record_command, "%s takes a whole number up to %" PRIu64 ", not '%s'", flag,
                   most, text);
    return number;
}

/* The library lowers a frequency to the most that the kernel allows. */
static uint64_t read_frequency(const char *text) {
    uint64_t frequency = strcmp(text, "max") == 0 ? INT32_MAX : whole_number("-F", text, INT32_MAX);
    if (!frequency)
        wrong_call(&record_command, "-F takes at least 1 sample a second");
    return frequency;
}

static int32_t read_clock(const char *text) {
    static const struct {
        const char *name, *short_name;
        clockid_t clock;
    } clocks[] = {
        {"monotonic", "mono", CLOCK_MONOTONIC},
        {"monotonic_raw", "raw", CLOCK_MONOTONIC_RAW},
        {"realtime", "real", CLOCK_REALTIME},
        {"boottime", "boot", CLOCK_BOOTTIME},
        {"tai", "tai", CLOCK_TAI},
    };
    const char *name = strncasecmp(text, "clock_", 6) == 0 ? text + 6 : text;
    for (size_t i = 0; i < sizeof clocks / sizeof clocks[0]; i++)
        if (strcasecmp(name, clocks[i].name) == 0 || strcasecmp(name, clocks[i].short_name) == 0)
            return clocks[i].clock;
    if (*text < '0' || *text > '9')
        wrong_call(&record_command, "-k takes monotonic, monotonic_raw, realtime, boottime or tai");
    return (int32_t)whole_number("-k", text, INT32_MAX);
}

/* Reads pages, or bytes with a unit, up to a comma. Nothing gives 0. */
static size_t read_buffer_size(const char *text) {
    size_t length = strcspn(text, ",");
    if (!length)
        return 0;
    const char *size = memcpy(allocate(length + 1), text, length);
    uint64_t bytes;
    if (perch_size_parse(size, (uint64_t)getpagesize(), &bytes, NULL) < 0 || !bytes ||
        bytes > 1 << 30)
        wrong_call(&record_command, "-m takes a number of pages or a size up to 1G, not '%s'",
                   text);
    return bytes;
}

static uint64_t read_delay(const char *text) {
    uint64_t ns;
    if (perch_duration_parse(text, NS_PER_MS, &ns, NULL) < 0 || ns > UINT32_MAX * NS_PER_MS)
        wrong_call(&record_command, "--delay takes -1, or a time such as 500ms or 10s, not '%s'",
                   text);
    return ns;
}

static uint64_t nanoseconds(double seconds) {
    const double a_century = 3.2e9;
    return (uint64_t)((seconds < a_century ? seconds : a_century) * 1e9);
}

static void grant_sampling(struct job *job) {
    const struct wishes *wishes = &job->wishes;
    perch_event_options *sampling = &job->sampling;
    if (wishes->frequency)
        sampling->frequency = read_frequency(wishes->frequency);
    sampling->use_clock = wishes->clock;
    sampling->clock = wishes->clock ? read_clock(wishes->clock) : 0;
    sampling->record_data_maps = wishes->data;
    sampling->sample_fields = (wishes->data ? PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC : 0) |
                              (wishes->weight ? PERF_SAMPLE_WEIGHT : 0) |
                              (wishes->cpu ? PERF_SAMPLE_CPU : 0) |
                              (wishes->cgroups ? PERF_SAMPLE_CGROUP : 0);
    if (sampling->exclude_user && sampling->exclude_kernel)
        wrong_call(&record_command,
                   "--all-user and --all-kernel leave nothing to sample; give one");
    sampling->record_cgroups = wishes->cgroups;
    sampling->branch_filter = wishes->any_branch ? PERF_SAMPLE_BRANCH_ANY : 0;
}

static void grant_capture(struct job *job) {
    const struct wishes *wishes = &job->wishes;
    perch_capture_options *capture = &job->capture;
    const perch_target *target = &job->target;
    capture->listener = wishes->quiet ? NULL : &terminal_listener;
    capture->event_options = &job->sampling;
    capture->duration_ns = nanoseconds(wishes->duration);
    capture->no_inherit |=
        target->tids && !target->pids && !target->names && !target->user && !wishes->inherit;
    if (wishes->stacks && !capture->call_graph)
        capture->call_graph = "dwarf";
    if (wishes->pages) {
        const char *comma = strchr(wishes->pages, ',');
        capture->ring_size = read_buffer_size(wishes->pages);
        capture->aux_size = comma ? read_buffer_size(comma + 1) : 0;
    }
    capture->start_disabled = wishes->delay && strcmp(wishes->delay, "-1") == 0;
    if (wishes->delay && !capture->start_disabled)
        capture->delay_ns = read_delay(wishes->delay);
}

/* As in perf: a list of "signal", a time and a size. SIGUSR2 always starts the next file. */
static void grant_switch_output(const char *list, perch_capture_output *recording) {
    const uint64_t never = nanoseconds(HUGE_VAL);
    char *rest = join_text(list, ',', "");
    for (char *word; (word = strtok_r(rest, ",", &rest));) {
        uint64_t ns = 0, bytes = 0;
        if (strcmp(word, "signal") == 0)
            continue;
        if (perch_duration_parse(word, 0, &ns, NULL) == 0 && ns && !recording->rotate_ns)
            recording->rotate_ns = ns < never ? ns : never;
        else if (!ns && perch_size_parse(word, 0, &bytes, NULL) == 0 && bytes &&
                 !recording->max_size)
            recording->max_size = bytes;
        else
            wrong_call(&record_command,
                       "--switch-output takes signal, one time such as 30s and one "
                       "size such as 1G, --rotate and --max-size included; not '%s'",
                       word);
        if (recording->backtrack_ns)
            wrong_call(&record_command,
                       "a backtrack is written on SIGUSR2 and at the end, not "
                       "every %s; to keep the newest files, use --rotate with --keep",
                       word);
    }
    if (!recording->rotate_ns && !recording->backtrack_ns)
        recording->rotate_ns = never;
}

static void grant_recording(struct job *job) {
    enum { DEFAULT_LEVEL = 3, MAX_LEVEL = 22, OVERWRITE_SECONDS = 60 };
    const struct wishes *wishes = &job->wishes;
    perch_capture_output *recording = &job->recording;
    recording->labels = wishes->labels;
    recording->rotate_ns = nanoseconds(wishes->rotate);
    recording->backtrack_ns = nanoseconds(wishes->backtrack);
    if (wishes->overwrite && !recording->backtrack_ns)
        recording->backtrack_ns = nanoseconds(OVERWRITE_SECONDS);
    if (wishes->switch_output)
        grant_switch_output(wishes->switch_output, recording);
    if (wishes->compression)
        recording->compression = *wishes->compression
                                     ? (unsigned)whole_number("-z", wishes->compression, MAX_LEVEL)
                                     : DEFAULT_LEVEL;
}

/* Waits are read beside running time, so --off-cpu keeps the default event. */
static int add_calls(struct job *job, perch_error *error) {
    const struct wishes *wishes = &job->wishes;
    perch_events **events = &job->wishes.events.events;
    int status = 0;
    if (!*events && (wishes->syscalls || wishes->functions)) {
        status = perch_events_new(NULL, events, error);
        if (status == 0 && job->capture.off_cpu)
            status = perch_events_parse(*events, "cpu-clock", error);
    }
    for (const char **text = wishes->functions; status == 0 && text && *text; text++) {
        size_t length = strcspn(*text, ":");
        if (!length || !(*text)[length] || !(*text)[length + 1])
            wrong_call(
                &record_command,
                "--function takes BINARY:NAME, as in ./server:handle or libc:malloc; not '%s'",
                *text);
        const char *binary = memcpy(allocate(length + 1), *text, length);
        status = perch_events_add_function(*events, binary, *text + length + 1, error);
    }
    return status == 0 && wishes->syscalls ? perch_events_add_syscalls(*events, error) : status;
}

static double percent(uint64_t part, uint64_t whole) {
    /* Rounding down, so that 100% means all. */
    uint64_t tenths = part * 1000 / whole;
    return (double)tenths / 10;
}

static void print_summary(const perch_capture_summary *summary,
                          const perch_capture_output *output) {
    const char *path = output->path;
    char skipped[48] = "", stacks[48] = "", joined[144] = "", frames[48] = "", files[48] = "";
    uint64_t checked = summary->complete_stacks + summary->joined_stacks + summary->cut_stacks +
                       summary->stackless_waits;
    if (summary->skipped)
        snprintf(skipped, sizeof skipped, ", %" PRIu64 " skipped by the kernel", summary->skipped);
    if (checked)
        snprintf(stacks, sizeof stacks, ", %.1f%% of stacks complete",
                 percent(summary->complete_stacks, checked));
    if (summary->joined_stacks)
        snprintf(joined, sizeof joined, ", %.1f%% joined",
                 percent(summary->joined_stacks, checked));
    if (summary->unread_stacks)
        snprintf(joined + strlen(joined), sizeof joined - strlen(joined),
                 ", %" PRIu64 " with unread frames", summary->unread_stacks);
    if (summary->stackless_waits)
        snprintf(joined + strlen(joined), sizeof joined - strlen(joined),
                 ", %.1f%% of waiting time with stacks",
                 percent(summary->waiting_ns - summary->stackless_ns, summary->waiting_ns));
    if (summary->frames)
        snprintf(frames, sizeof frames, ", %.1f%% of frames named",
                 percent(summary->named_frames, summary->frames));
    if (summary->files > 1 || output->rotate_ns)
        snprintf(files, sizeof files, "%" PRIu64 " file%s of the series ", summary->files,
                 summary->files == 1 ? "" : "s");
    char missed[256] = "";
    if (summary->missed_advice)
        snprintf(missed, sizeof missed, "; %.1f%% of CPU time missed: %s",
                 100 * (double)summary->missed_ns / (double)summary->cpu_time_ns,
                 summary->missed_advice);
    bool is_large = summary->bytes >= 1 << 20;
    say("%" PRIu64 " samples, %" PRIu64 " lost%s%s%s%s, %.1f %s in %s%s%s%s", summary->samples,
        summary->lost, skipped, stacks, joined, frames,
        (double)summary->bytes / (is_large ? 1 << 20 : 1 << 10), is_large ? "MiB" : "KiB", files,
        strcmp(path, "-") == 0 ? "the pipe" : path,
        summary->lacks_cycles ? " (cpu-clock: no cycle counter)" : "", missed);
}

static int record(struct job *job, perch_error *error) {
    perch_capture *capture;
    int status =
        perch_capture_open(job->wishes.events.events, &job->target, &job->capture, &capture, error);
    if (status < 0)
        return status;
    if (job->recording.rotate_ns || job->recording.backtrack_ns)
        keep_large_blocks_apart();
    running = capture;
    if (is_interrupted())
        stop_running();
    const perch_capture_summary *summary;
    status = perch_capture_record(capture, &job->recording, &summary, error);
    if (status == 0 && !job->wishes.quiet)
        print_summary(summary, &job->recording);
    running = NULL;
    perch_capture_close(capture);
    return status;
}

static int launch_and_record(struct job *job, char **command, perch_error *error) {
    perch_workload_options options = {sizeof options, strcmp(job->recording.path, "-") == 0};
    if (*command) {
        int status = perch_workload_open((const char *const *)command, &options,
                                         &job->target.workload, error);
        if (status < 0)
            return status;
    }
    prepare_to_measure(job->target.workload, stop_running);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = take_snapshot, .sa_flags = SA_RESTART},
              NULL);
    return record(job, error);
}

static const char **whole_command_line(int argc, char **argv) {
    const char **words = allocate(((size_t)argc + 2) * sizeof *words);
    words[0] = "perch";
    memcpy(words + 1, argv, (size_t)argc * sizeof *words);
    return words;
}

static int run(int argc, char **argv) {
    struct job job = {
        .target = {sizeof job.target},
        .sampling = {sizeof job.sampling},
        .capture = {sizeof job.capture, .argv = whole_command_line(argc, argv)},
        .recording = {sizeof job.recording, .path = "perf.data"},
    };
    const struct flag flags[] = {
        {.kind = FLAG_GROUP, .target = what_flags(&job)},
        {.kind = FLAG_GROUP, .target = whom_flags(&job)},
        {.kind = FLAG_GROUP, .target = when_flags(&job)},
        {.kind = FLAG_GROUP, .target = output_flags(&job)},
        {0},
    };
    char **command = argv + parse_flags(&record_command, flags, true, argc, argv);
    const perch_target *target = &job.target;
    if (!*command && !names_target(target))
        wrong_call(&record_command,
                   "name a command to run, or what to record with -p, --name, -u, -t or -a");
    grant_sampling(&job);
    grant_capture(&job);
    grant_recording(&job);

    perch_error error;
    int status = parse_event_flags(&record_command, &job.wishes.events, argv, &error);
    job.capture.filters = job.wishes.events.filters;
    if (status == 0)
        status = add_calls(&job, &error);
    if (status == 0)
        status = launch_and_record(&job, command, &error);
    perch_events_free(job.wishes.events.events);
    int result = exit_status(status, &error);
    int workload_result = end_workload(target->workload);
    return status < 0 ? result : workload_result;
}

const struct command record_command = {"record", "[--] [COMMAND [ARGUMENTS]]",
                                       "Sample a command or running tasks into a recording", run};
