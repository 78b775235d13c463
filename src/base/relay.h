/* A ring of batches, which one thread fills and another works through in the same order.
 *
 * The batches are the user's. The relay only says whose turn it is with each. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

enum { RELAY_BATCHES = 8 };

struct relay {
    void (*work)(void *context, size_t batch);
    void *context;
    enum { RELAY_ALONE, RELAY_WANTS_THREAD, RELAY_HAS_THREAD } mode;
    pthread_t thread;

    pthread_mutex_t lock; /* guards changes to what follows */
    pthread_cond_t changed;
    uint64_t passed, done; /* batches so far */
    bool is_stopping;
};

/* Without a thread, or if none can be started, each batch is worked on as it is passed. */
void relay_init(struct relay *relay, void (*work)(void *context, size_t batch), void *context,
                bool wants_thread);

/* Batches that have not been begun are dropped. */
void relay_free(struct relay *relay);

/* The batch that the caller may fill. */
static inline size_t relay_batch(const struct relay *relay) {
    return relay->passed % RELAY_BATCHES;
}

/* Hands it over, and waits until there is another. */
void relay_pass(struct relay *relay);

/* Returns when all that were passed are done. */
void relay_wait(struct relay *relay);
