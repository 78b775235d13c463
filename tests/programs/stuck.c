/* Programs that hang. Each says "ready" once all its threads are where they stay. */
#include <dirent.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline, used))

static pthread_mutex_t checking, savings, pool_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_ready = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t both_hold;
static _Atomic int arrived;
static volatile long sink;

static void start(void *(*run)(void *), const char *name) {
    pthread_t thread;
    pthread_attr_t options;
    pthread_attr_init(&options);
    pthread_attr_setstacksize(&options, 1 << 20);
    if (pthread_create(&thread, &options, run, NULL))
        abort();
    pthread_setname_np(thread, name);
}

NOINLINE static void *debit(void *unused) {
    pthread_mutex_lock(&checking);
    pthread_barrier_wait(&both_hold);
    arrived++;
    pthread_mutex_lock(&savings);
    return unused;
}

NOINLINE static void *credit(void *unused) {
    pthread_mutex_lock(&savings);
    pthread_barrier_wait(&both_hold);
    arrived++;
    pthread_mutex_lock(&checking);
    return unused;
}

NOINLINE static void *wait_for_work(void *unused) {
    pthread_mutex_lock(&pool_lock);
    arrived++;
    pthread_cond_wait(&work_ready, &pool_lock);
    return unused;
}

NOINLINE static void *receive(void *unused) {
    int sockets[2];
    char byte;
    arrived += !socketpair(AF_UNIX, SOCK_STREAM, 0, sockets);
    sink = read(sockets[0], &byte, 1);
    return unused;
}

/* A stop makes this call fail, which ends the program. */
NOINLINE static void *watch(void *unused) {
    int fd = epoll_create1(0);
    arrived++;
    if (epoll_wait(fd, &(struct epoll_event){0}, 1, -1) < 0)
        exit(1);
    return unused;
}

NOINLINE static void descend(int depth) {
    volatile unsigned char room[1024];
    room[0] = 0;
    if (depth)
        descend(depth - 1);
    else
        receive(NULL);
    sink = room[0];
}

NOINLINE static void *dive(void *unused) {
    descend(200);
    return unused;
}

/* Only the frame pointer says how large this frame is. */
NOINLINE static void *vary(void *unused) {
    volatile char *room = __builtin_alloca(100 + (size_t)sink);
    room[0] = 0;
    arrived++;
    pause();
    return room[0] ? NULL : unused;
}

NOINLINE static void *spin(void *unused) {
    for (arrived++; arrived;)
        continue;
    return unused;
}

static int count_running(void) {
    int count = 0;
    DIR *threads = opendir("/proc/self/task");
    for (struct dirent *entry; (entry = readdir(threads));) {
        char path[300], line[256] = "";
        snprintf(path, sizeof path, "/proc/self/task/%s/stat", entry->d_name);
        FILE *file = fopen(path, "r");
        count += file && entry->d_name[0] != '.' && fgets(line, sizeof line, file) &&
                 !strstr(line, ") S ");
        if (file)
            fclose(file);
    }
    closedir(threads);
    return count;
}

static int deadlock(int protocol) {
    pthread_mutexattr_t options;
    pthread_mutexattr_init(&options);
    pthread_mutexattr_setprotocol(&options, protocol == PTHREAD_PRIO_INHERIT ? protocol : 0);
    pthread_mutex_init(&checking, &options);
    pthread_mutex_init(&savings, NULL);
    pthread_barrier_init(&both_hold, NULL, 2);
    start(debit, "debit");
    start(credit, "credit");
    return 2;
}

int main(int argc, char **argv) {
    int count = 0, running = 1;
    for (int i = 1; i < argc; i++) {
        int is_deadlock = !strcmp(argv[i], "deadlock"), inherits = !strcmp(argv[i], "inherit");
        if (is_deadlock || inherits)
            count += deadlock(inherits ? PTHREAD_PRIO_INHERIT : PTHREAD_PRIO_NONE);
        for (int pool = atoi(argv[i]); pool > 0; pool--, count++)
            start(wait_for_work, "pool");
        static const struct {
            const char *name;
            void *(*run)(void *);
        } others[] = {
            {"receive", receive}, {"watch", watch}, {"dive", dive}, {"vary", vary}, {"spin", spin}};
        for (size_t j = 0; j < sizeof others / sizeof others[0]; j++) {
            if (strcmp(argv[i], others[j].name) != 0)
                continue;
            start(others[j].run, others[j].name);
            running += others[j].run == spin;
            count++;
        }
    }
    while (arrived < count || count_running() > running)
        usleep(1000);
    puts("ready");
    fflush(stdout);
    return getchar() != EOF;
}
