#include <perch/script.h>
#include <unistd.h>

#include "cli.h"

static int run(int argc, char **argv) {
    struct reading reading;
    reading_start(&reading);
    perch_script_options options = {.size = sizeof options};
    bool is_relative = false, is_delta = false;
    const struct flag flags[] = {
        {'F', "fields", "LIST", FLAG_LIST, &options.fields,
         "what to show, as in comm,tid,ip or +pid,-period"},
        {'G', "hide-call-graph", NULL, FLAG_ON, &reading.input.no_stacks,
         "show only the sampled address"},
        {0, "max-stack", "N", FLAG_UNSIGNED, &options.max_stack,
         "show at most this many addresses a sample"},
        {0, "header", NULL, FLAG_ON, &options.header, "begin with what is known of the recording"},
        {0, "ns", NULL, FLAG_ON, &options.nanoseconds, "show times to the nanosecond"},
        {0, "reltime", NULL, FLAG_ON, &is_relative, "count times, and --time, from the start"},
        {0, "deltatime", NULL, FLAG_ON, &is_delta, "show the time since the line before"},
        {0, "show-mmap-events", NULL, FLAG_ON, &options.show_mmap_events, "show mappings too"},
        {0, "show-task-events", NULL, FLAG_ON, &options.show_task_events,
         "show forks, names and exits too"},
        {0, "show-switch-events", NULL, FLAG_ON, &options.show_switch_events,
         "show context switches too"},
        {0, "show-lost-events", NULL, FLAG_ON, &options.show_lost_events, "show losses too"},
        {'f', NULL, NULL, FLAG_IGNORED},
        {.kind = FLAG_GROUP, .target = reading.flags},
        {0},
    };
    parse_flags(&script_command, flags, false, argc, argv);
    reading_finish(&reading);
    if (is_relative && is_delta)
        wrong_call(&script_command, "a line has one time; give --reltime or --deltatime");
    if (is_relative || is_delta)
        options.times = is_relative ? PERCH_TIMES_RELATIVE : PERCH_TIMES_DELTA;
    perch_error error;
    return exit_status(perch_script(&reading.input, &options, STDOUT_FILENO, &error), &error);
}

const struct command script_command = {"script", NULL, "Print every sample, as perf script does",
                                       run};
