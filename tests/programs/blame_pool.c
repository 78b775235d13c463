/* 64 threads with names of their own. Each does the same two jobs, one four times as long. */
#include <pthread.h>
#include <stdio.h>

#include "burn.h"

enum { THREADS = 64 };

static FRAME void resize_image(void) {
    BURN(8);
}

static FRAME void write_log(void) {
    BURN(2);
}

static FRAME void *worker(void *name) {
    pthread_setname_np(pthread_self(), name);
    resize_image();
    write_log();
    return NULL;
}

int main(void) {
    static char names[THREADS][16];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        snprintf(names[i], sizeof names[i], "worker-%d", i);
        pthread_create(&threads[i], NULL, worker, names[i]);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
