#include "kernel/child_end.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/threads.h"

/* It belongs to the thread, because a child may outlive all interest in it. */
struct waiter {
    pid_t pid;
    int fd;
};

static void *await_end(void *argument) {
    AUTO_FREE struct waiter *waiter = argument;
    TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)waiter->pid, &(siginfo_t){0}, WEXITED | WNOWAIT));
    eventfd_write(waiter->fd, 1);
    close(waiter->fd);
    return NULL;
}

static int start_waiter(pid_t pid, int fd, perch_error *error) {
    struct waiter *waiter = malloc(sizeof *waiter);
    if (!waiter)
        return fail_memory(error);
    *waiter = (struct waiter){pid, fcntl(fd, F_DUPFD_CLOEXEC, 0)};
    pthread_t thread;
    int status = waiter->fd < 0 ? -errno : thread_start(&thread, await_end, waiter);
    if (status == 0)
        return -pthread_detach(thread);
    close_descriptor(&waiter->fd);
    free(waiter);
    return fail_to_start_thread(status, error);
}

/* pidfd_open came with Linux 5.3, and older container filters refuse it. SIGCHLD is the program's
 * business, so without it a thread has to wait. */
int child_end_open(pid_t pid, perch_error *error) {
    int fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (fd >= 0)
        return fd;
    if ((fd = eventfd(0, EFD_CLOEXEC)) < 0)
        return fail_errno(error, errno, "cannot watch process %d", pid);
    int status = start_waiter(pid, fd, error);
    if (status < 0)
        close(fd);
    return status < 0 ? status : fd;
}
