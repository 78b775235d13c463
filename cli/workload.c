/* What the commands that measure have in common: signals, limits and the workload's end. */
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "cli.h"

static volatile sig_atomic_t workload_pid, was_interrupted;
static void (*volatile stop_measuring)(void);

static void on_ending_signal(int number, siginfo_t *info, void *context) {
    (void)context;
    was_interrupted = true;
    /* What comes from the terminal goes to the workload as well. */
    if (workload_pid && info->si_code != SI_KERNEL)
        kill(workload_pid, number);
    if (stop_measuring)
        stop_measuring();
}

/* What exec would pass on to a workload, as it was before we changed it. */
static struct {
    bool is_saved;
    struct rlimit descriptors;
    sighandler_t on_broken_pipe, on_large_file;
} inherited;

static void change_inherited(void) {
    getrlimit(RLIMIT_NOFILE, &inherited.descriptors);
    rlim_t most = inherited.descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
    /* A closed pipe and a file at its limit are to be failed writes, and the exit status ours. */
    inherited.on_broken_pipe = signal(SIGPIPE, SIG_IGN);
    inherited.on_large_file = signal(SIGXFSZ, SIG_IGN);
    inherited.is_saved = true;
}

bool names_target(const perch_target *target) {
    return target->pids || target->tids || target->names || target->user || target->all_cpus ||
           target->cpus || target->cgroup;
}

int open_next_workload(char **command, perch_workload **workload, perch_error *error) {
    if (inherited.is_saved) {
        setrlimit(RLIMIT_NOFILE, &inherited.descriptors);
        signal(SIGPIPE, inherited.on_broken_pipe);
        signal(SIGXFSZ, inherited.on_large_file);
    }
    *workload = NULL;
    return *command ? perch_workload_open((const char *const *)command, NULL, workload, error) : 0;
}

void prepare_to_measure(const perch_workload *workload, void (*stop)(void)) {
    workload_pid = workload ? perch_workload_pid(workload) : 0;
    stop_measuring = stop;
    change_inherited();
    struct sigaction ending = {.sa_sigaction = on_ending_signal,
                               .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(SIGINT, &ending, NULL);
    sigaction(SIGTERM, &ending, NULL);
    sigaction(SIGQUIT, &ending, NULL);
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN) /* under nohup it stays ignored */
        sigaction(SIGHUP, &ending, NULL);
    signal(SIGCHLD, SIG_DFL);
}

bool is_interrupted(void) {
    return was_interrupted;
}

int end_workload(perch_workload *workload) {
    if (!workload)
        return EXIT_SUCCESS;
    perch_error error;
    int result = EXIT_SUCCESS, status = perch_workload_wait(workload, 0, &result, &error);
    bool is_cut_short = status == 0 && !was_interrupted;
    if (is_cut_short)
        kill(perch_workload_pid(workload), SIGTERM);
    while (status == 0)
        status = perch_workload_wait(workload, -1, &result, &error);
    workload_pid = 0;
    perch_workload_close(workload);
    if (status < 0)
        return exit_status(status, &error);
    return is_cut_short && result == 128 + SIGTERM ? EXIT_SUCCESS : result;
}
