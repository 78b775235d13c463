/* Does exactly N of several things: counted N [THREADS]
 * With threads, it first stops until SIGCONT; then the Kth new thread does K times N. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_THREADS = 8 };

volatile long written;
static long rounds;
static pthread_barrier_t start;

void one_round(long number);

/* One call, one write, one getppid and one page fault. */
__attribute__((noinline)) void one_round(long number) {
    written = number;
    syscall(SYS_getppid);
    volatile char *page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *page = 1;
    munmap((void *)page, 1);
}

static void *work(void *share) {
    pthread_barrier_wait(&start);
    for (long i = 0; i < rounds * (long)share; i++)
        one_round(i);
    return NULL;
}

int main(int argc, char **argv) {
    long count = argc > 2 ? atol(argv[2]) % MAX_THREADS : 0;
    pthread_t threads[MAX_THREADS];
    rounds = atol(argv[1]);
    pthread_barrier_init(&start, NULL, (unsigned)count + 1);
    for (long i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, work, (void *)(i + 1));
    if (count)
        raise(SIGSTOP);
    work((void *)(long)!count);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
