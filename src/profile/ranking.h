/* A profile's samples grouped by keys, with each group's own and total cost. */
#pragma once

#include "profile/keys.h"

struct entry {
    struct entry_key {
        uint32_t context, frame; /* groups of those that have equal cells */
    } key;
    const char *context_cells, *frame_cells; /* as keys_write_* gives them */
    uint32_t event;
    uint32_t frame; /* the first of its frames */
    uint32_t flags; /* the FRAME_* bits that all its frames have */
    uint64_t samples, self, total;
    uint64_t longest;  /* the heaviest of its own samples, with has_longest */
    uint32_t last_row; /* plus one; a recursive function counts once for each row */
};

/* What the counters that follow the ranked event have in an entry. */
struct entry_counter {
    struct entry_counter_key {
        uint32_t entry, event;
    } key;
    uint64_t self;
};

struct ranking {
    const struct profile *profile;
    const struct keys *keys; /* or NULL for an entry for each frame and event, without cells */
    uint32_t event;          /* or NO_ID for all of them, each in entries of its own */
    bool has_totals;         /* otherwise only entries with a cost of their own exist */
    bool counts_marks;       /* "[truncated]" has a total, as if it were a caller */
    bool has_longest;        /* it takes a profile with a timeline */

    /* The rest starts zeroed. */
    TABLE(struct entry) entries;
    TABLE(struct entry_counter) counters;
    VEC(const struct entry *) order;
    VEC(const char *) context_cells, frame_cells; /* pooled, by context and by frame */
    struct pool cells;
};

/* Returns false when memory runs out. The order is by self cost, unless `by_total`. */
bool ranking_build(struct ranking *ranking, bool by_total);
void ranking_free(struct ranking *ranking);

/* Whether a row counts for the ranked event. */
bool ranking_has_row(const struct ranking *ranking, const struct profile_row *row);

/* The entry in which a row counts through one of its nodes, or NO_ID. */
uint32_t ranking_find(const struct ranking *ranking, const struct profile_row *row, uint32_t node);

struct neighbour {
    uint32_t entry;
    uint64_t weight; /* of the stacks in which the one calls the other, each counted once */
};

typedef VEC(struct neighbour) neighbour_list;

/* Fills `list` with the entries that call one directly, or that it calls, heaviest first. The
 * ranking has totals. Returns false when memory runs out. */
bool ranking_neighbours(const struct ranking *ranking, const struct entry *entry, bool callees,
                        neighbour_list *list);

/* Whether an event of the profile is a counter that follows the ranked one. */
bool ranking_has_counter(const struct ranking *ranking, uint32_t event);
uint64_t ranking_counter(const struct ranking *ranking, const struct entry *entry, uint32_t event);

const char *ranking_cell(const struct ranking *ranking, const struct entry *entry, size_t key);

/* `weight` as a percentage of the event's. */
static inline double percent_of_event(const struct profile *profile, uint32_t event,
                                      uint64_t weight) {
    return percent_of(weight, profile->events.items[event].weight);
}
