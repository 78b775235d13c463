/* Programs that know how long they wait. Each prints "FUNCTION MILLISECONDS" for its functions. */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline, used))

enum { ROUNDS = 10, POOL = 6, BUSY = 8, BLOCK = 8 << 20 };

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    long entries;
    pthread_mutex_t lock;
} cache = {0, PTHREAD_MUTEX_INITIALIZER};
static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_ready = PTHREAD_COND_INITIALIZER;
static sem_t wanted, held;
static int sockets[2], pipes[2];
static atomic_bool is_done;
static _Atomic long shared_ns;

static long now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

/* It stands still while the calling thread runs. */
static long off_cpu(void) {
    return now(CLOCK_MONOTONIC) - now(CLOCK_THREAD_CPUTIME_ID);
}

/* The kernel's own sum of the calling thread's time on run queues. */
static long queued(void) {
    long running, waiting = 0;
    FILE *file = fopen("/proc/thread-self/schedstat", "r");
    if (!file || fscanf(file, "%ld %ld", &running, &waiting) != 2)
        abort();
    fclose(file);
    return waiting;
}

static long asleep(void) {
    for (;;) {
        long queue = queued(), off = off_cpu();
        if (queue == queued()) /* or it was preempted in between */
            return off - queue;
    }
}

#define TIMED(sum, ...) ((sum) -= asleep(), __VA_ARGS__, (sum) += asleep())

static void tell(const char *name, long ns) {
    printf("%s %.3f\n", name, (double)ns / 1e6);
}

static pthread_t start(void *(*run)(void *), const char *name) {
    pthread_t thread;
    pthread_create(&thread, NULL, run, NULL);
    pthread_setname_np(thread, name);
    return thread;
}

static void spin(long ns) {
    for (long end = now(CLOCK_THREAD_CPUTIME_ID) + ns; now(CLOCK_THREAD_CPUTIME_ID) < end;)
        continue;
}

static void use_one_cpu(void) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

NOINLINE static void *wait_for_work(void *unused) {
    pthread_mutex_lock(&pool_lock);
    while (!is_done)
        pthread_cond_wait(&work_ready, &pool_lock);
    pthread_mutex_unlock(&pool_lock);
    return unused;
}

NOINLINE static int hold_slowly(pthread_mutex_t *lock, int ms) {
    pthread_mutex_lock(lock);
    sem_post(&held);
    usleep(ms * 1000);
    return !pthread_mutex_unlock(lock);
}

NOINLINE static int send_late(int fd, int ms) {
    sem_post(&held);
    usleep(ms * 1000);
    return write(fd, "", 1) == 1;
}

NOINLINE static void *serve(void *unused) {
    for (int i = 0; i < ROUNDS; i++) {
        sem_wait(&wanted);
        hold_slowly(&ledger_lock, 40);
        sem_wait(&wanted);
        send_late(sockets[1], 30);
    }
    return unused;
}

NOINLINE static int take(pthread_mutex_t *lock) {
    pthread_mutex_lock(lock);
    return !pthread_mutex_unlock(lock);
}

NOINLINE static int fetch(int fd) {
    char byte;
    return read(fd, &byte, 1) == 1;
}

NOINLINE static int back_off(int ms) {
    return !usleep(ms * 1000);
}

NOINLINE static int commit(int fd, const void *block) {
    return pwrite(fd, block, BLOCK, 0) == BLOCK && !fsync(fd);
}

static void ask(void) {
    sem_post(&wanted);
    sem_wait(&held);
}

static void mix(void) {
    long lock = 0, network = 0, sleeping = 0, disk = 0;
    for (int i = 0; i < POOL; i++)
        start(wait_for_work, "pool");
    pthread_t server = start(serve, "server");
    int fd = open("journal", O_WRONLY | O_CREAT, 0600);
    void *block = memset(malloc(BLOCK), 1, BLOCK);
    for (int i = 0; i < ROUNDS; i++) {
        ask();
        TIMED(lock, take(&ledger_lock));
        ask();
        TIMED(network, fetch(sockets[0]));
        TIMED(sleeping, back_off(20));
        disk -= now(CLOCK_MONOTONIC);
        commit(fd, block);
        disk += now(CLOCK_MONOTONIC);
    }
    pthread_join(server, NULL);
    tell("take", lock);
    tell("fetch", network);
    tell("back_off", sleeping);
    tell("commit", disk);
}

NOINLINE static int watch(int ms) {
    return !poll(&(struct pollfd){pipes[0], POLLIN}, 1, ms);
}

NOINLINE static int reap(void) {
    return wait(NULL) > 0;
}

static void others(void) {
    long polling = 0, piping = 0, reaping = 0;
    TIMED(polling, watch(100));
    if (!fork())
        _exit(!send_late(pipes[1], 100) || !back_off(100));
    TIMED(piping, fetch(pipes[0]));
    TIMED(reaping, reap());
    tell("watch", polling);
    tell("fetch", piping);
    tell("reap", reaping);
}

NOINLINE static void *crunch(void *unused) {
    long before = off_cpu();
    spin(50000000);
    shared_ns += off_cpu() - before;
    return unused;
}

static void busy(void) {
    pthread_t threads[BUSY];
    use_one_cpu();
    for (int i = 0; i < BUSY; i++)
        threads[i] = start(crunch, "busy");
    for (int i = 0; i < BUSY; i++)
        pthread_join(threads[i], NULL);
    tell("crunch", shared_ns);
}

static void *hog(void *unused) {
    while (!is_done)
        continue;
    return unused;
}

/* A batch thread does not preempt others when it wakes, so its timer leaves it on the run queue. */
static void late(void) {
    use_one_cpu();
    for (int i = 0; i < 3; i++)
        start(hog, "hog");
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    usleep(100000);
    long queue = -queued(), sleeping = -asleep();
    for (int i = 0; i < 100; i++)
        back_off(3);
    tell("queued", queue + queued());
    tell("back_off", sleeping + asleep());
    usleep(100000);
}

NOINLINE static void *hold_cache(void *unused) {
    for (int i = 0; i < ROUNDS; i++) {
        sem_wait(&wanted);
        hold_slowly(&cache.lock, i == 3 ? 120 : 20);
    }
    return unused;
}

static long sleeps(void) {
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* On a crowded machine the lock may be free again before it is asked for. */
static void slow_holder(void) {
    long total = 0, longest = 0, count = 0;
    pthread_t holder = start(hold_cache, "holder");
    for (int i = 0; i < ROUNDS; i++) {
        long wait = 0;
        ask();
        TIMED(wait, count -= sleeps(), take(&cache.lock), count += sleeps());
        total += wait;
        longest = wait > longest ? wait : longest;
    }
    pthread_join(holder, NULL);
    tell("take", total);
    tell("longest", longest);
    printf("count %ld\n", count);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } programs[] = {
        {"mix", mix}, {"others", others}, {"busy", busy}, {"late", late}, {"holder", slow_holder}};
    sem_init(&wanted, 0, 0);
    sem_init(&held, 0, 0);
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) || pipe(pipes))
        return 1;
    for (size_t i = 0; i < sizeof programs / sizeof programs[0]; i++)
        if (argc == 2 && strcmp(argv[1], programs[i].name) == 0)
            programs[i].run();
    return 0;
}
