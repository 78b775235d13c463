#include <pthread.h>

#include "burn.h"

FRAME void spin(void) {
    BURN(90);
}

FRAME void *worker(void *name) {
    pthread_setname_np(pthread_self(), name);
    spin();
    return NULL;
}

int main(void) {
    char *names[] = {"[pool 0]", "tick 12 #1", "a;b", "two\nlines"};
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, worker, names[i]);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}
