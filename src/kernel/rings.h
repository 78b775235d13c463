/* The ring buffers of open counters: one for each CPU, or else for each thread. */
#pragma once

#include "kernel/counters.h"
#include "kernel/ring.h"

struct rings {
    const perch_counters *counters;
    VEC(struct ring) all;
    int poll_fd;       /* readable when a ring wakes us, or one of its events hangs up */
    size_t live_count; /* rings that a task may still write to */
};

#define NO_RINGS ((struct rings){.poll_fd = -1})

/* A size in bytes as the kernel takes it: a power of two, and at least a page. */
size_t ring_size_for(uint64_t bytes);

/* `aux_size` may be 0. Fails with -E2BIG if that much memory cannot be locked. The caller frees the
 * rings even after a failure, and before it closes the counters. */
int rings_map(struct rings *rings, const perch_counters *counters, size_t size, size_t aux_size,
              perch_error *error);
void rings_free(struct rings *rings);

/* Takes in what made poll_fd readable, and updates live_count. */
void rings_check(struct rings *rings);

/* Lets records of several events say which they are from. Call it before opening. */
void identify_events(perch_counters *counters);
