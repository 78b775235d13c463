/* short_threads THREADS MICROSECONDS [kernel]: spends as much CPU time in so many threads, one
 * after the other, as in the main one. With "kernel", nearly all of that is in system calls. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "burn.h"

static long microseconds;
static int random_fd = -1;

static long thread_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

INLINE void work(void) {
    static char bytes[1 << 16];
    for (long end = thread_us() + microseconds; thread_us() < end;)
        if (random_fd < 0 || read(random_fd, bytes, sizeof bytes) < 0)
            for (volatile int count = 0; count < 10000; count = count + 1)
                continue;
}

static FRAME void *in_short_thread(void *unused) {
    work();
    return unused;
}

static FRAME void in_main_thread(void) {
    work();
}

int main(int argc, char **argv) {
    if (argc < 3)
        return 2;
    long threads = strtol(argv[1], NULL, 10);
    microseconds = strtol(argv[2], NULL, 10);
    if (argc > 3)
        random_fd = open("/dev/urandom", O_RDONLY);
    for (long i = 0; i < threads; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, in_short_thread, NULL) != 0)
            return 1;
        in_main_thread();
        pthread_join(thread, NULL);
    }
    return 0;
}
