/* Launching a command that waits, just before its exec, until events are open on it. */
#include "kernel/workload.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/error.h"

enum { EXIT_NOT_RUN = 127, EXIT_SIGNAL_BASE = 128 };

/* Handlers are the parent's business, so until its exec the child must not run them. */
static void forget_handlers(void) {
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            signal(number, SIG_DFL);
    }
}

static _Noreturn void run_child(const char *const *argv, const perch_workload_options *options,
                                int gate) {
    forget_handlers();
    char go;
    if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1)
        _exit(EXIT_NOT_RUN);
    if (!options->output_to_stderr || dup2(STDERR_FILENO, STDOUT_FILENO) >= 0)
        execvp(argv[0], (char *const *)argv);
    int code = errno;
    send(gate, &code, sizeof code, MSG_NOSIGNAL);
    _exit(EXIT_NOT_RUN);
}

static int fork_child(perch_workload *workload, const char *const *argv,
                      const perch_workload_options *options) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    AUTO_CLOSE int child_end = ends[1];
    workload->gate = ends[0];
    workload->pid = fork();
    if (workload->pid == 0) {
        close(workload->gate);
        run_child(argv, options, child_end);
    }
    if (workload->pid > 0)
        workload->pidfd = pidfd_open(workload->pid, 0);
    return workload->pidfd < 0 ? -errno : 0;
}

int perch_workload_open(const char *const *argv, const perch_workload_options *given,
                        perch_workload **result, perch_error *error) {
    perch_workload_options options;
    int status = load_options(&options, given, error);
    if (status < 0)
        return status;
    if (!argv || !argv[0])
        return fail(error, PERCH_INVALID, "there is no command to run");
    perch_workload *workload = malloc(sizeof *workload);
    if (!workload)
        return fail_memory(error);
    *workload = (perch_workload){
        .pid = -1, .gate = -1, .pidfd = -1, .exit_status = EXIT_NOT_RUN, .name = strdup(argv[0])};
    status = workload->name ? fork_child(workload, argv, &options) : -ENOMEM;
    if (status < 0) {
        perch_workload_close(workload);
        return fail_errno(error, status, "cannot launch %s", argv[0]);
    }
    *result = workload;
    return 0;
}

void perch_workload_close(perch_workload *workload) {
    if (!workload)
        return;
    if (workload->pid > 0 && !workload->has_ended) {
        if (!workload->has_started)
            kill(workload->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(workload->pid, NULL, workload->has_started ? WNOHANG : 0));
    }
    close_descriptor(&workload->gate);
    close_descriptor(&workload->pidfd);
    free(workload->name);
    free(workload);
}

int32_t perch_workload_pid(const perch_workload *workload) {
    return workload->pid;
}

static int fail_to_run(const char *name, int code, perch_error *error) {
    if (code == ENOENT && !strchr(name, '/'))
        return fail(error, PERCH_NOT_FOUND,
                    "cannot run %s: there is no such command in PATH; for a program in this "
                    "folder, write ./%s",
                    name, name);
    if (code == ENOENT && access(name, F_OK) == 0)
        return fail(error, PERCH_NOT_FOUND,
                    "cannot run %s: the interpreter that it names is missing", name);
    if (code == ENOENT)
        return fail(error, PERCH_NOT_FOUND, "cannot run %s: there is no such file; check the path",
                    name);
    if (code == EACCES)
        return fail(error, PERCH_NOT_PERMITTED,
                    "cannot run %s: it is not an executable file; `chmod +x` makes a file one",
                    name);
    return fail_errno(error, code, "cannot run %s", name);
}

int perch_workload_start(perch_workload *workload, perch_error *error) {
    if (workload->has_started)
        return fail(error, PERCH_INVALID, "%s has been started before", workload->name);
    if (send(workload->gate, "", 1, MSG_NOSIGNAL) < 0)
        return fail_errno(error, errno, "%s ended before it could start", workload->name);
    /* A successful exec closes the child's end. */
    int code;
    if (TEMP_FAILURE_RETRY(recv(workload->gate, &code, sizeof code, 0)) == sizeof code)
        return fail_to_run(workload->name, code, error);
    workload->has_started = true;
    return 0;
}

int perch_workload_wait(perch_workload *workload, int timeout_ms, int *exit_status,
                        perch_error *error) {
    if (workload->has_started && !workload->has_ended) {
        if (poll(&(struct pollfd){workload->pidfd, POLLIN}, 1, timeout_ms) <= 0)
            return 0;
        int status;
        if (TEMP_FAILURE_RETRY(waitpid(workload->pid, &status, 0)) < 0)
            return fail_errno(error, errno, "cannot learn how %s ended", workload->name);
        workload->has_ended = true;
        workload->exit_status =
            WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
    }
    *exit_status = workload->exit_status;
    return 1;
}
