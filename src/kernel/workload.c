/* Launching a command that waits, just before its exec, until events are open on it. */
#include "kernel/workload.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/error.h"
#include "kernel/child_end.h"

enum { EXIT_NOT_RUN = 127, EXIT_SIGNAL_BASE = 128, MAX_DESCRIPTORS = 1024 };

/* Handlers are the parent's business, so until its exec the child must not run them. */
static void forget_handlers(void) {
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            signal(number, SIG_DFL);
    }
}

/* A descriptor may stand where another is to go, so all are first copied out of the way. */
static bool place_descriptors(const perch_workload_options *options, int *gate) {
    int count = (int)options->descriptor_count, copies[MAX_DESCRIPTORS];
    int moved_gate = *gate < count ? fcntl(*gate, F_DUPFD_CLOEXEC, count) : *gate;
    if (moved_gate < 0)
        return false;
    *gate = moved_gate;
    for (int i = 0; i < count; i++) {
        copies[i] = options->descriptors[i];
        if (copies[i] >= 0 && (copies[i] = fcntl(copies[i], F_DUPFD_CLOEXEC, count)) < 0)
            return false;
    }
    for (int i = 0; i < count; i++)
        if (copies[i] >= 0 && dup2(copies[i], i) < 0)
            return false;
    return !options->output_to_stderr || dup2(STDERR_FILENO, STDOUT_FILENO) >= 0;
}

static _Noreturn void run_child(const char *const *argv, const perch_workload_options *options,
                                int folder, int gate) {
    forget_handlers();
    char go;
    if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1)
        _exit(EXIT_NOT_RUN);
    if ((folder == AT_FDCWD || fchdir(folder) == 0) && place_descriptors(options, &gate))
        execvpe(argv[0], (char *const *)argv,
                options->environment ? (char *const *)options->environment : environ);
    int code = errno;
    send(gate, &code, sizeof code, MSG_NOSIGNAL);
    _exit(EXIT_NOT_RUN);
}

static int fork_child(perch_workload *workload, const char *const *argv,
                      const perch_workload_options *options, perch_error *error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(error, errno, "cannot launch %s", argv[0]);
    AUTO_CLOSE int child_end = ends[1];
    workload->gate = ends[0];
    workload->pid = fork();
    if (workload->pid == 0) {
        close(workload->gate);
        run_child(argv, options, workload->folder, child_end);
    }
    if (workload->pid < 0)
        return fail_errno(error, errno, "cannot launch %s", argv[0]);
    workload->end_fd = child_end_open(workload->pid, error);
    return MIN(workload->end_fd, 0);
}

static int check_descriptors(const perch_workload_options *options, perch_error *error) {
    if (options->descriptor_count > (options->descriptors ? MAX_DESCRIPTORS : 0))
        return fail(error, PERCH_INVALID, "`descriptors` must be an array of at most %d",
                    MAX_DESCRIPTORS);
    for (size_t i = 0; i < options->descriptor_count; i++)
        if (options->descriptors[i] != -1 && fcntl(options->descriptors[i], F_GETFD) < 0)
            return fail(error, PERCH_INVALID, "descriptor %d is not open", options->descriptors[i]);
    return 0;
}

/* Asking for its own entry tells whether it may be entered. */
static int open_folder(perch_workload *workload, const char *path, perch_error *error) {
    if (!path)
        return 0;
    workload->folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (workload->folder < 0 || fstatat(workload->folder, ".", &(struct stat){0}, 0) < 0)
        return fail_errno(error, errno, "cannot run %s in %s", workload->name, path);
    return 0;
}

int perch_workload_open(const char *const *argv, const perch_workload_options *given,
                        perch_workload **result, perch_error *error) {
    perch_workload_options options;
    int status = load_options(&options, given, error);
    if (status == 0)
        status = check_descriptors(&options, error);
    if (status < 0)
        return status;
    if (!argv || !argv[0])
        return fail(error, PERCH_INVALID, "there is no command to run");
    perch_workload *workload = malloc(sizeof *workload);
    if (!workload)
        return fail_memory(error);
    *workload = (perch_workload){.pid = -1,
                                 .gate = -1,
                                 .end_fd = -1,
                                 .folder = AT_FDCWD,
                                 .exit_status = EXIT_NOT_RUN,
                                 .name = strdup(argv[0])};
    status = workload->name ? open_folder(workload, options.folder, error) : fail_memory(error);
    if (status == 0)
        status = fork_child(workload, argv, &options, error);
    if (status < 0) {
        perch_workload_close(workload);
        return status;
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
    close_descriptor(&workload->end_fd);
    close_descriptor(&workload->folder);
    free(workload->name);
    free(workload);
}

int32_t perch_workload_pid(const perch_workload *workload) {
    return workload->pid;
}

static int fail_to_run(const perch_workload *workload, int code, perch_error *error) {
    const char *name = workload->name;
    if (code == ENOENT && !strchr(name, '/'))
        return fail(error, PERCH_NOT_FOUND,
                    "cannot run %s: there is no such command in PATH; for a program in this "
                    "folder, write ./%s",
                    name, name);
    if (code == ENOENT && fstatat(workload->folder, name, &(struct stat){0}, 0) == 0)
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
        return fail_to_run(workload, code, error);
    workload->has_started = true;
    return 0;
}

int perch_workload_wait(perch_workload *workload, int timeout_ms, int *exit_status,
                        perch_error *error) {
    if (workload->has_started && !workload->has_ended) {
        if (poll(&(struct pollfd){workload->end_fd, POLLIN}, 1, timeout_ms) <= 0)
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
