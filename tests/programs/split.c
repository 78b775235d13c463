/* Spends its time in known shares: 3:1 on two paths to an inlined leaf, then as much in a named
 * thread as in a child process. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

INLINE void inlined_leaf(long ms) {
    BURN(ms);
}

static FRAME void work(long ms) {
    inlined_leaf(ms);
}

static FRAME void heavy(void) {
    work(300);
}

static FRAME void light(void) {
    work(100);
}

static FRAME void *in_thread(void *unused) {
    pthread_setname_np(pthread_self(), "helper");
    work(100);
    return unused;
}

static FRAME void in_child(void) {
    work(100);
    _exit(0);
}

int main(void) {
    heavy();
    light();
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    if (fork() == 0)
        in_child();
    wait(NULL);
    return 0;
}
