#include <perch/latency.h>

#include "cli.h"

static int run(int argc, char **argv) {
    struct reading reading;
    reading_start(&reading);
    perch_latency_options options = {sizeof options};
    const char *path = NULL;
    const struct flag flags[] = {
        {'g', "stacks", NULL, FLAG_ON, &options.stacks, "the stacks of the slowest calls"},
        {0, "histograms", NULL, FLAG_ON, &options.histograms, "each histogram in full"},
        {0, "calls", "LIST", FLAG_LIST, &options.calls, "only these system calls and functions"},
        {0, "json", NULL, FLAG_ON, &options.json, "print one object"},
        {'o', "output", "FILE", FLAG_TEXT, &path, "write here"},
        {.kind = FLAG_GROUP, .target = reading.flags},
        {0},
    };
    parse_flags(&latency_command, flags, false, argc, argv);
    reading_finish(&reading);
    protect_inputs(&latency_command, path, &reading.input);
    perch_error error;
    struct output output = output_open(path);
    return output_close(&output, perch_latency(&reading.input, &options, output.fd, &error),
                        &error);
}

const struct command latency_command = {"latency", NULL,
                                        "Show how long system calls and functions took", run};
