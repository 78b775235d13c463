#include <perch/list.h>
#include <unistd.h>

#include "cli.h"

static int run(int argc, char **argv) {
    perch_list_options options = {sizeof options, &terminal_listener};
    const struct flag flags[] = {
        {'j', "json", NULL, FLAG_ON, &options.json, "print an array of objects"},
        {0},
    };
    options.patterns =
        (const char *const *)argv + parse_flags(&list_command, flags, false, argc, argv);
    perch_error error;
    return exit_status(perch_list(&options, STDOUT_FILENO, &error), &error);
}

const struct command list_command = {
    "list", "[hardware|software|cache|pmu|vendor|tracepoint|usdt:BINARY|PATTERN]...",
    "List the events that can be counted and sampled", run};
