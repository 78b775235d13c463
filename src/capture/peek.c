#include "capture/peek.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/macros.h"
#include "base/text.h"

/* In perf's numbering, the ip follows the stack pointer. */
#ifdef __aarch64__
enum { SP_REGISTER = 31 };
#else
enum { SP_REGISTER = 7 };
#endif

/* Stands for the reason that the kind of file in the first argument gives. */
#define BY_FILE WAIT_UNKNOWN
#define CALL(name, reason)                                                                         \
    { SYS_##name, #name, reason, false }
#define FILE_CALL(name, reason)                                                                    \
    { SYS_##name, #name, reason, true }

static const struct call_kind {
    int64_t number;
    const char *name;
    enum wait_reason reason;
    bool takes_file;
} CALLS[] = {
    CALL(futex, WAIT_FUTEX),
    CALL(nanosleep, WAIT_SLEEP),
    CALL(clock_nanosleep, WAIT_SLEEP),
    CALL(ppoll, WAIT_POLL),
    CALL(pselect6, WAIT_POLL),
    CALL(epoll_pwait, WAIT_POLL),
    CALL(wait4, WAIT_CHILD),
    CALL(waitid, WAIT_CHILD),
    CALL(clone, WAIT_CHILD),
    CALL(rt_sigsuspend, WAIT_SIGNAL),
    CALL(rt_sigtimedwait, WAIT_SIGNAL),
    CALL(sync, WAIT_DISK),
    CALL(msync, WAIT_DISK),
    CALL(io_getevents, WAIT_DISK),
    CALL(openat, WAIT_OTHER),
    CALL(restart_syscall, WAIT_OTHER),
    FILE_CALL(read, BY_FILE),
    FILE_CALL(write, BY_FILE),
    FILE_CALL(readv, BY_FILE),
    FILE_CALL(writev, BY_FILE),
    FILE_CALL(pread64, BY_FILE),
    FILE_CALL(pwrite64, BY_FILE),
    FILE_CALL(preadv, BY_FILE),
    FILE_CALL(pwritev, BY_FILE),
    FILE_CALL(sendfile, BY_FILE),
    FILE_CALL(splice, BY_FILE),
    FILE_CALL(ioctl, WAIT_OTHER),
    FILE_CALL(getdents64, WAIT_DISK),
    FILE_CALL(fsync, WAIT_DISK),
    FILE_CALL(fdatasync, WAIT_DISK),
    FILE_CALL(syncfs, WAIT_DISK),
    FILE_CALL(fallocate, WAIT_DISK),
    FILE_CALL(ftruncate, WAIT_DISK),
    FILE_CALL(flock, WAIT_LOCK),
    FILE_CALL(fcntl, WAIT_LOCK),
    FILE_CALL(accept4, WAIT_NETWORK),
    FILE_CALL(connect, WAIT_NETWORK),
    FILE_CALL(recvfrom, WAIT_NETWORK),
    FILE_CALL(recvmsg, WAIT_NETWORK),
    FILE_CALL(recvmmsg, WAIT_NETWORK),
    FILE_CALL(sendto, WAIT_NETWORK),
    FILE_CALL(sendmsg, WAIT_NETWORK),
    FILE_CALL(sendmmsg, WAIT_NETWORK),
#ifdef SYS_accept /* i386 has these two only inside other calls */
    FILE_CALL(accept, WAIT_NETWORK),
    CALL(semtimedop, WAIT_LOCK),
#endif
#ifdef SYS_poll /* newer architectures have only their successors */
    CALL(poll, WAIT_POLL),
    CALL(select, WAIT_POLL),
    CALL(epoll_wait, WAIT_POLL),
    CALL(pause, WAIT_SIGNAL),
    CALL(vfork, WAIT_CHILD),
#endif
#ifdef SYS_epoll_pwait2
    CALL(epoll_pwait2, WAIT_POLL),
    CALL(io_uring_enter, WAIT_POLL),
    CALL(clone3, WAIT_CHILD),
#endif
};

/* It comes several times for each of thousands of threads, and /proc needs no care about devices.
 */
static int read_line(int32_t pid, int32_t tid, const char *file, char *line, size_t size) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, file);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, line, size - 1);
    line[MAX(length, 0)] = '\0';
    return length < 0 ? -errno : 0;
}

char peek_state(int32_t pid, int32_t tid) {
    char line[128];
    read_line(pid, tid, "stat", line, sizeof line);
    const char *name_end = strrchr(line, ')');
    return name_end && name_end[1] ? name_end[2] : 'X';
}

/* The line is "running", or the number of the call, its arguments if there is one, sp and ip. */
int peek_thread(int32_t pid, int32_t tid, struct peek *peek) {
    char line[256], *at;
    int status = read_line(pid, tid, "syscall", line, sizeof line);
    if (status < 0)
        return status;
    *peek = (struct peek){strtoll(line, &at, 10)};
    if (at == line)
        return 0;
    for (size_t i = 0; peek->call >= 0 && i < COUNT_OF(peek->arguments); i++)
        peek->arguments[i] = strtoull(at, &at, 16);
    peek->sp = strtoull(at, &at, 16);
    peek->ip = strtoull(at, &at, 16);
    return peek->sp && peek->ip;
}

size_t peek_memory(int32_t tid, uint64_t address, void *bytes, size_t size) {
    struct iovec ours = {bytes, size}, theirs = {(void *)(uintptr_t)address, size};
    ssize_t count = process_vm_readv(tid, &ours, 1, &theirs, 1, 0);
    return count < 0 ? 0 : (size_t)count;
}

static bool is_32_bit(const struct peek *peek) {
    return (peek->sp | peek->ip) <= UINT32_MAX;
}

void peek_as_sample(const struct peek *peek, uint64_t values[2], perch_record_sample *sample) {
    values[0] = peek->sp;
    values[1] = peek->ip;
    sample->fields = PERF_SAMPLE_IP | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    sample->ip = peek->ip;
    sample->user_registers =
        (perch_registers){is_32_bit(peek) ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64,
                          UINT64_C(3) << SP_REGISTER, values};
}

/* A program of the other word size numbers its calls in another way. */
static const struct call_kind *kind_of(const struct peek *peek) {
    bool is_native = is_32_bit(peek) == (sizeof(void *) == sizeof(uint32_t));
    for (size_t i = 0; is_native && i < COUNT_OF(CALLS); i++)
        if (CALLS[i].number == peek->call)
            return &CALLS[i];
    return NULL;
}

/* After a stop, a timed wait goes on as restart_syscall, with the registers that it had. */
struct futex_call peek_futex(const struct peek *peek) {
    const uint64_t *arguments = peek->arguments;
    bool is_futex = kind_of(peek) && (peek->call == SYS_futex ||
                                      (peek->call == SYS_restart_syscall && arguments[1] >> 7));
    return is_futex ? futex_call_of(arguments[0], arguments[1], arguments[2])
                    : (struct futex_call){0};
}

int peek_descriptor(const struct peek *peek) {
    const struct call_kind *kind = kind_of(peek);
    return kind && kind->takes_file ? (int)peek->arguments[0] : -1;
}

const char *peek_call_name(const struct peek *peek) {
    const struct call_kind *kind = kind_of(peek);
    return kind ? kind->name : NULL;
}

/* The thread may be stuck on this very file system, so that is not asked anything. */
static enum wait_reason reason_of_file(int32_t pid, int32_t tid, int fd) {
    char path[64];
    struct statx file;
    snprintf(path, sizeof path, "/proc/%d/task/%d/fd/%d", pid, tid, fd);
    if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &file) < 0)
        return WAIT_OTHER;
    if (S_ISSOCK(file.stx_mode))
        return WAIT_NETWORK;
    if (S_ISFIFO(file.stx_mode))
        return WAIT_PIPE;
    return S_ISREG(file.stx_mode) || S_ISBLK(file.stx_mode) ? WAIT_DISK : WAIT_UNKNOWN;
}

/* The kernel names the function in which a thread sleeps, if it has its symbols. */
static enum wait_reason reason_of_channel(int32_t pid, int32_t tid) {
    char function[128];
    struct wait_clues clues = {0};
    if (read_line(pid, tid, "wchan", function, sizeof function) < 0)
        return WAIT_OTHER;
    wait_clues_add(&clues, function, true);
    return wait_clues_reason(&clues, WAIT_UNKNOWN);
}

static bool joins_thread(int32_t pid, struct futex_call call) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d", pid, futex_joined_tid(call));
    return futex_joined_tid(call) && access(path, F_OK) == 0;
}

enum wait_reason peek_reason(int32_t pid, int32_t tid, const struct peek *peek) {
    if (peek->call == NO_CALL)
        return reason_of_channel(pid, tid) == WAIT_STOPPED ? WAIT_STOPPED : WAIT_PAGE_FAULT;
    if (peek_futex(peek).address)
        return joins_thread(pid, peek_futex(peek)) ? WAIT_CHILD : WAIT_FUTEX;
    const struct call_kind *kind = kind_of(peek);
    enum wait_reason reason = kind ? kind->reason : WAIT_OTHER;
    if (reason == BY_FILE)
        reason = reason_of_file(pid, tid, peek_descriptor(peek));
    return reason == WAIT_UNKNOWN || reason == WAIT_OTHER ? reason_of_channel(pid, tid) : reason;
}

/* The line has the time on CPUs, the time on run queues, and the number of turns. */
bool peek_run_queue(int32_t pid, int32_t tid, struct run_queue_reading *reading) {
    char line[96], *at;
    if (read_line(pid, tid, "schedstat", line, sizeof line) < 0)
        return false;
    strtoull(line, &at, 10);
    reading->delay = strtoull(at, &at, 10);
    reading->turns = strtoull(at, &at, 10);
    return reading->turns;
}
