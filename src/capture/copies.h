/* Stack copies that are still in their rings, though their samples are in a batch.
 *
 * On a large machine they come at gigabytes a second, which is more than one thread can move. */
#pragma once

#include <perch/record.h>

#include "base/out.h"
#include "base/relay.h"
#include "base/vec.h"

struct pending_copy {
    const uint8_t *from;
    size_t to, size; /* in the batch */
};

enum { MOST_COPIERS = 15 };

/* A thread that makes one share of the copies. */
struct copier {
    const struct copies *all;
    size_t share;
    struct relay relay;
};

/* Zeroed, it is empty. It must not move. */
struct copies {
    VEC(struct pending_copy) pending;
    size_t bytes;
    char *batch; /* while the gaps are filled */
    size_t share_count, copier_count;
    struct copier copiers[MOST_COPIERS];
};

/* Appends a sample of a ring without the unfilled part of its copy, and with a gap for the rest.
 * Returns false, having done nothing, if that is not worth it or memory has run out. */
bool copies_put_off(struct copies *copies, const perch_record *record, struct out *records);

/* Fills the gaps, on up to `jobs` threads. Only then may the rings have their room back. */
void copies_finish(struct copies *copies, struct out *records, unsigned jobs);

void copies_free(struct copies *copies);
