#include <perch/stacks.h>
#include <unistd.h>

#include "cli.h"

static int run(int argc, char **argv) {
    perch_target target = {.size = sizeof target};
    perch_input input = {.size = sizeof input, .listener = &terminal_listener};
    perch_stacks_options options = {.size = sizeof options};
    const char **debug_dirs = NULL;
    const struct flag flags[] = {
        {'p', "pid", "PIDS", FLAG_LIST, &target.pids, "these processes"},
        {'t', "tid", "TIDS", FLAG_LIST, &target.tids, "these threads"},
        {0, "name", "NAMES", FLAG_LIST, &target.names, "the processes of these names"},
        {0, "children", NULL, FLAG_ON, &target.children, "their descendants too"},
        {0, "no-stop", NULL, FLAG_ON, &options.no_stop,
         "never stop a thread; one that runs then has no stack"},
        {0, "json", NULL, FLAG_ON, &options.json, "write a line of JSON for each process"},
        {0, "no-inline", NULL, FLAG_ON, &input.no_inline, "leave out inlined functions"},
        {0, "debug-dir", "FOLDER", FLAG_MANY, &debug_dirs, "look for debug files here too"},
        {0, "debuginfod", NULL, FLAG_ON, &input.debuginfod, "fetch files from $DEBUGINFOD_URLS"},
        {0},
    };
    int first = parse_flags(&stacks_command, flags, false, argc, argv);
    for (int i = first; i < argc; i++)
        target.pids = target.pids ? join_text(target.pids, ',', argv[i]) : argv[i];
    if (!target.pids && !target.tids && !target.names)
        wrong_call(&stacks_command, "name a process, as in -p 1234");
    input.debug_dirs = join_paths(debug_dirs);
    perch_error error;
    return exit_status(perch_stacks(&target, &input, &options, STDOUT_FILENO, &error), &error);
}

const struct command stacks_command = {"stacks", "[PID...]",
                                       "Show each thread's stack now, and any deadlock", run};
