/* Threads that the library starts. They block the signals, which stay the program's business. */
#pragma once

#include <perch/common.h>
#include <pthread.h>
#include <stddef.h>

#include "base/macros.h"

/* Returns a negative errno on failure. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *argument);
int thread_start_with_stack(pthread_t *thread, size_t size, void *(*run)(void *), void *argument);

/* Words such a failure, and returns it. */
int fail_to_start_thread(int status, perch_error *error);

/* `jobs`, or for 0 the number of CPUs that this thread may run on. */
unsigned threads_wanted(unsigned jobs);

/* Calls work(context, i) once for each i below `count`, in rising order of start, on up to `jobs`
 * threads. The calling thread is one of them, so this cannot fail, and it is the one that gets i =
 * 0. */
void parallel_for(unsigned jobs, size_t count, void (*work)(void *context, size_t i),
                  void *context);

/* One piece of work that runs beside the caller's. A zeroed errand is idle. */
struct errand {
    pthread_t thread;
    bool is_running;
};

/* The errand is idle. Where no thread can be started, the work is done at once. */
void errand_start(struct errand *errand, void *(*run)(void *), void *argument);

/* Returns when it is idle. */
void errand_wait(struct errand *errand);

/* Holds a mutex to the end of the scope. */
#define LOCKED(mutex)                                                                              \
    CLEANUP(unlock_held) __attribute__((unused)) pthread_mutex_t *const held = lock_and_hold(mutex)

static inline pthread_mutex_t *lock_and_hold(pthread_mutex_t *mutex) {
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void unlock_held(pthread_mutex_t *const *held) {
    pthread_mutex_unlock(*held);
}
