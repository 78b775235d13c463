/* The prompt readers: a thread on each CPU that wakes at every sample there. It takes the CPU from
 * the sampled thread, which so stands still while its interpreter is read.
 *
 * They only look into the rings, which the draining thread empties. Until they are first switched
 * on, they do not exist and the kernel wakes nobody. */
#pragma once

#include "capture/setup.h"
#include "runtimes/runtimes.h"

struct prompt {
    /* Set by the owner. */
    const struct setup *setup;
    const struct event_list *events;
    struct runtimes *runtimes;

    /* The rest starts zeroed. */
    VEC(struct prompt_reader *) readers;
    bool is_on;
};

int prompt_switch(struct prompt *prompt, bool on, perch_error *error);

/* Call it before the rings are unmapped. */
void prompt_free(struct prompt *prompt);
