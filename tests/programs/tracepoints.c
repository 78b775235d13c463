/* Sets off many kinds of tracepoint. To descriptor 9 it writes 5 times 100 bytes from
 * write_little, and 3 times 5000 bytes from write_much. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SINK = 9, FILE_SIZE = 1 << 16 };

static char buffer[FILE_SIZE];

static void check(int ok) {
    if (!ok)
        exit(1);
}

__attribute__((noinline)) static void write_little(void) {
    for (int i = 0; i < 5; i++)
        check(write(SINK, buffer, 100) == 100);
}

__attribute__((noinline)) static void write_much(void) {
    for (int i = 0; i < 3; i++)
        check(write(SINK, buffer, 5000) == 5000);
}

static void use_a_file(void) {
    int fd = open("scratch", O_RDWR | O_CREAT | O_TRUNC, 0600);
    check(fd >= 0 && pwrite(fd, buffer, FILE_SIZE, 0) == FILE_SIZE);
    char *mapped = mmap(NULL, FILE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    check(mapped != MAP_FAILED);
    mapped[0] = mapped[FILE_SIZE - 1] + 1;
    check(munmap(mapped, FILE_SIZE) == 0 && lockf(fd, F_LOCK, 0) == 0);
    check(unlink("scratch") == 0 && close(fd) == 0);
}

static void ignore(int signal_number) {
    (void)signal_number;
}

static void use_signals_and_timers(void) {
    signal(SIGALRM, ignore);
    raise(SIGALRM);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 1000}, NULL);
    for (int i = 0; i < 3; i++)
        usleep(2000);
}

static void use_a_child(void) {
    int pair[2];
    check(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    if (fork() == 0) {
        prctl(PR_SET_NAME, "child");
        check(send(pair[0], "x", 1, 0) == 1);
        execlp("true", "true", NULL);
        _exit(1);
    }
    check(recv(pair[1], buffer, 1, 0) == 1 && wait(NULL) > 0);
}

int main(void) {
    check(dup2(open("/dev/null", O_WRONLY), SINK) == SINK);
    write_little();
    write_much();
    use_a_file();
    use_signals_and_timers();
    use_a_child();
    return 0;
}
