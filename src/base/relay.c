#include "base/relay.h"

#include "base/threads.h"

void relay_init(struct relay *relay, void (*work)(void *context, size_t batch), void *context,
                bool wants_thread) {
    *relay = (struct relay){work, context, wants_thread ? RELAY_WANTS_THREAD : RELAY_ALONE,
                            .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_cond_init(&relay->changed, NULL);
}

void relay_free(struct relay *relay) {
    pthread_mutex_lock(&relay->lock);
    relay->is_stopping = true;
    pthread_cond_signal(&relay->changed);
    pthread_mutex_unlock(&relay->lock);
    if (relay->mode == RELAY_HAS_THREAD)
        pthread_join(relay->thread, NULL);
    pthread_cond_destroy(&relay->changed);
}

static void *run(void *argument) {
    struct relay *relay = argument;
    LOCKED(&relay->lock);
    while (!relay->is_stopping) {
        if (relay->done == relay->passed) {
            pthread_cond_wait(&relay->changed, &relay->lock);
            continue;
        }
        pthread_mutex_unlock(&relay->lock);
        relay->work(relay->context, relay->done % RELAY_BATCHES);
        pthread_mutex_lock(&relay->lock);
        uint64_t left = relay->passed - ++relay->done;
        if (left == 0 || left == RELAY_BATCHES / 2)
            pthread_cond_signal(&relay->changed);
    }
    return NULL;
}

/* The caller holds the lock. */
static void wait_until_left(struct relay *relay, uint64_t most) {
    while (relay->passed - relay->done > most)
        pthread_cond_wait(&relay->changed, &relay->lock);
}

/* Waking a thread costs much, so a full ring is not filled again until half of it is done. */
void relay_pass(struct relay *relay) {
    if (relay->mode == RELAY_WANTS_THREAD)
        relay->mode =
            thread_start(&relay->thread, run, relay) == 0 ? RELAY_HAS_THREAD : RELAY_ALONE;
    if (relay->mode == RELAY_ALONE) {
        relay->work(relay->context, relay_batch(relay));
        return;
    }
    LOCKED(&relay->lock);
    relay->passed++;
    pthread_cond_signal(&relay->changed);
    if (relay->passed - relay->done == RELAY_BATCHES)
        wait_until_left(relay, RELAY_BATCHES / 2);
}

void relay_wait(struct relay *relay) {
    LOCKED(&relay->lock);
    wait_until_left(relay, 0);
}
