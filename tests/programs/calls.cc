// Calls whose numbers and times are known. The arguments say which, and how many.
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <fcntl.h>
#include <string>
#include <sys/sdt.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#define PROBED extern "C" __attribute__((noipa))

static volatile long sink;

static long now() {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

// Returns how long it took, by the clock of the recording.
PROBED long serve(long ns) {
    long start = now(), end;
    while ((end = now()) - start < ns)
        continue;
    return end - start;
}

PROBED void usual_request() {
    printf("%ld\n", serve(100000));
}

PROBED void rare_request() {
    printf("%ld\n", serve(20000000));
}

PROBED long six(long a, long b, long c, long d, long e, long f) {
    sink = a; // the line of the test
    return a + b + c + d + e + f;
}

// Each of these returns its first argument, which shows whether an entry got its own return.
PROBED long descend(long depth) {
    if (depth)
        sink = descend(depth - 1);
    return depth;
}

PROBED long thrower(long number) {
    if (number % 4 == 0)
        throw number;
    return number;
}

PROBED long identity(long number) {
    return number;
}

static jmp_buf escape;

// Its tail call takes a real return probe. An odd call makes an even one, which jumps back to it.
PROBED long jumper(long number) {
    if (number % 2 == 0)
        longjmp(escape, 1);
    [number]() __attribute__((noinline)) {
        if (!setjmp(escape))
            sink = jumper(number + 1);
    }
    ();
    return identity(number);
}

namespace shapes {
__attribute__((noipa)) long area(long side) {
    return side * side;
}

__attribute__((noipa)) long area(long width, long height) {
    return width * height;
}
} // namespace shapes

static void make_system_calls(long count) {
    signal(SIGUSR1, [](int) { sink = 1; });
    for (long i = 0; i < count; i++) {
        close(open(i % 3 ? "/dev/null" : "/no/such/file", O_RDONLY));
        syscall(SYS_getppid);
        raise(SIGUSR1);
    }
    signal(SIGCHLD, SIG_IGN);
    if (fork() == 0)
        execl("/bin/true", "true", nullptr);
    wait(nullptr);
}

long total = 77;

static void pass_marks(long count) {
    for (long i = 0; i < count; i++) {
        STAP_PROBE3(shop, sale, (int)-i, (unsigned char)(i + 200), total);
        STAP_PROBE3(shop, sale, 5, (unsigned char)i, i << 40);
    }
}

static void run(const std::string &mode, long count) {
    for (long i = 1; i <= count; i++) {
        if (mode == "serve")
            (i % 50 ? usual_request : rare_request)();
        else if (mode == "six")
            six(i, -2, 3, 4, 5, 1L << 40);
        else if (mode == "paced")
            serve(10000);
        else if (mode == "descend")
            descend(99);
        else if (mode == "jump")
            jumper(2 * i + 1);
        else if (mode == "areas")
            sink = shapes::area(i) + shapes::area(i, 2);
        else if (mode == "throw")
            try {
                thrower(i);
            } catch (long) {
            }
    }
}

int main(int, char **argv) {
    const std::string mode = argv[1];
    long count = atol(argv[2]);
    if (mode == "syscalls")
        make_system_calls(count);
    if (mode == "marks")
        pass_marks(count);
    std::vector<std::thread> threads;
    for (int i = 0; mode == "threads" && i < 4; i++)
        threads.emplace_back(run, "descend", count);
    for (std::thread &thread : threads)
        thread.join();
    run(mode, count);
}
