#include "kernel/janitor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"

enum {
    RETRY_MS = 10,
    OWN_TRIES = 100,
    JANITORS_TRIES = 6000,
    STACK_SIZE = 64 << 10,
    MOST_DESCRIPTORS = 1 << 20,
};

struct job {
    const char *path, *line;
    int fd;
    rlim_t descriptor_limit;
};

int append_line(const char *path, const char *line) {
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    return fd < 0 ? -errno : file_write_all(fd, line, strlen(line));
}

/* The kernel lets go of a probe some time after its last descriptor is closed. */
static void remove_when_idle(const char *path, const char *line, int tries) {
    while (append_line(path, line) == -EBUSY && --tries)
        poll(NULL, 0, RETRY_MS);
}

/* It is a copy of a process with threads, so it makes nothing but system calls. It must hold no
 * event, and no pipe whose end somebody waits for. */
static int run_janitor(void *argument) {
    const struct job *job = argument;
    prctl(PR_SET_NAME, "probe-janitor"); /* so that killing perch by name spares it */
    dup2(job->fd, STDIN_FILENO);
    if (syscall(SYS_close_range, STDIN_FILENO + 1, ~0U, 0) < 0)
        for (rlim_t fd = STDIN_FILENO + 1; fd < job->descriptor_limit; fd++)
            close((int)fd);
    TEMP_FAILURE_RETRY(read(STDIN_FILENO, &(char){0}, 1));
    remove_when_idle(job->path, job->line, JANITORS_TRIES);
    _exit(EXIT_SUCCESS);
}

int janitor_start(struct janitor *janitor, const char *path, const char *line) {
    int ends[2];
    struct rlimit limit;
    AUTO_FREE char *stack = malloc(STACK_SIZE);
    if (!stack || getrlimit(RLIMIT_NOFILE, &limit) < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    struct job job = {path, line, ends[0], MIN(limit.rlim_cur, MOST_DESCRIPTORS)};
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    /* Without SIGCHLD among the flags, the program hears nothing of this child and cannot reap it.
     */
    pid_t pid = clone(run_janitor, stack + STACK_SIZE, 0, &job);
    int status = pid < 0 ? -errno : 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close(ends[0]);
    if (status < 0) {
        close(ends[1]);
        return status;
    }
    setpgid(pid, pid); /* a shell or `timeout` kills the whole group */
    *janitor = (struct janitor){pid, ends[1]};
    return 0;
}

void janitor_finish(struct janitor *janitor, const char *path, const char *line) {
    if (!janitor->pid)
        return;
    remove_when_idle(path, line, OWN_TRIES);
    kill(janitor->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(janitor->pid, NULL, __WALL));
    close(janitor->fd);
    *janitor = (struct janitor){0};
}
