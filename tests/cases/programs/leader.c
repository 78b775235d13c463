/* The main thread ends; its worker goes on. */
#include <pthread.h>
#include <stdio.h>

#include "burn.h"

static pthread_t leader;

FRAME void spin(void) {
    BURN(MS);
}

FRAME void *worker(void *unused) {
    pthread_setname_np(pthread_self(), "survivor");
    pthread_join(leader, NULL);
    puts("ready");
    fflush(stdout);
    spin();
    return unused;
}

int main(void) {
    pthread_t thread;
    leader = pthread_self();
    pthread_create(&thread, NULL, worker, NULL);
    pthread_exit(NULL);
}
