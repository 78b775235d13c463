#include <perch/plan.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

enum { MAX_SECONDS = 1000000000 };

static perch_run *volatile running;

static void stop_running(void) {
    if (running)
        perch_run_stop(running);
}

/* Returns the exit status: that of the last workload that failed, unless perch itself did. */
static int iterate(char **command) {
    perch_error error;
    int status, result = EXIT_SUCCESS;
    do {
        perch_workload *workload;
        status = open_next_workload(command, &workload, &error);
        if (status < 0)
            break;
        prepare_to_measure(workload, stop_running);
        status = perch_run_iterate(running, workload, &error);
        int workload_result = end_workload(workload);
        result = workload_result ? workload_result : result;
    } while (status > 0);
    return status < 0 ? exit_status(status, &error) : result;
}

static int run(int argc, char **argv) {
    perch_run_options options = {sizeof options, &terminal_listener};
    double seconds = 0;
    unsigned iterations = 0;
    const struct flag flags[] = {
        {0, "duration", "SECONDS", FLAG_SECONDS, &seconds, "the length of an iteration"},
        {'r', "iterations", "N", FLAG_UNSIGNED, &iterations, "how many there are"},
        {'o', "output", "PREFIX", FLAG_TEXT, &options.prefix, "write samples to PREFIX.N.data"},
        {0},
    };
    char **words = argv + parse_flags(&run_command, flags, true, argc, argv);
    const char *path = *words++;
    if (!path)
        wrong_call(&run_command, "name the file of a plan");
    if (*words && strcmp(*words, "--") == 0)
        words++;
    else if (*words && **words == '-')
        wrong_call(&run_command, "flags such as %s go before the plan", *words);
    if (seconds > MAX_SECONDS)
        wrong_call(&run_command, "--duration takes at most %d seconds", MAX_SECONDS);
    options.duration_ns = (uint64_t)(seconds * 1e9);
    options.iterations = iterations;

    perch_error error;
    perch_plan *plan = NULL;
    perch_run *handle = NULL;
    int status = perch_plan_load(path, &terminal_listener, &plan, &error);
    if (status == 0)
        status = perch_run_open(plan, &options, STDOUT_FILENO, &handle, &error);
    running = handle;
    int result = status < 0 ? exit_status(status, &error) : iterate(words);
    running = NULL;
    perch_run_close(handle);
    perch_plan_free(plan);
    return result;
}

const struct command run_command = {"run", "PLAN [[--] COMMAND [ARGUMENTS]]",
                                    "Count or sample as a plan in a JSON file says", run};
