#include "base/threads.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

#include "base/error.h"

enum { MOST_THREADS = 64 };

static int start(pthread_t *thread, const pthread_attr_t *attr, void *(*run)(void *),
                 void *argument) {
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGBUS); /* a fault that is blocked kills, whatever handler there is */
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int code = pthread_create(thread, attr, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return -code;
}

int thread_start(pthread_t *thread, void *(*run)(void *), void *argument) {
    return start(thread, NULL, run, argument);
}

int thread_start_with_stack(pthread_t *thread, size_t size, void *(*run)(void *), void *argument) {
    pthread_attr_t attr;
    int status = -pthread_attr_init(&attr);
    if (status < 0)
        return status;
    status = -pthread_attr_setstacksize(&attr, size);
    if (status == 0)
        status = start(thread, &attr, run, argument);
    pthread_attr_destroy(&attr);
    return status;
}

/* The C library falls back on clone only when clone3 gives ENOSYS. */
int fail_to_start_thread(int status, perch_error *error) {
    if (status == -EAGAIN)
        return fail_errno(error, status,
                          "cannot start a thread (out of memory, or at `ulimit -u` or pids.max)");
    if (status != -EPERM)
        return fail_errno(error, status, "cannot start a thread");
    return fail(error, PERCH_NOT_PERMITTED,
                "cannot start a thread: a seccomp filter refuses clone3, as Docker's did before "
                "20.10.10; let it allow that call, or answer ENOSYS");
}

unsigned threads_wanted(unsigned jobs) {
    cpu_set_t cpus;
    if (!jobs)
        jobs = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (unsigned)CPU_COUNT(&cpus) : 1;
    return MIN(jobs, MOST_THREADS);
}

struct loop {
    atomic_size_t next;
    size_t count;
    void (*work)(void *context, size_t i);
    void *context;
};

static void *run_loop(void *argument) {
    struct loop *loop = argument;
    for (size_t i; (i = atomic_fetch_add(&loop->next, 1)) < loop->count;)
        loop->work(loop->context, i);
    return NULL;
}

void parallel_for(unsigned jobs, size_t count, void (*work)(void *context, size_t i),
                  void *context) {
    struct loop loop = {.next = 1, .count = count, .work = work, .context = context};
    pthread_t threads[MOST_THREADS];
    size_t wanted = threads_wanted(jobs), started = 0;
    while (started + 1 < MIN(wanted, count) && !thread_start(&threads[started], run_loop, &loop))
        started++;
    if (count)
        work(context, 0);
    run_loop(&loop);
    while (started)
        pthread_join(threads[--started], NULL);
}

void errand_start(struct errand *errand, void *(*run)(void *), void *argument) {
    errand->is_running = thread_start(&errand->thread, run, argument) == 0;
    if (!errand->is_running)
        run(argument);
}

void errand_wait(struct errand *errand) {
    if (errand->is_running)
        pthread_join(errand->thread, NULL);
    errand->is_running = false;
}
