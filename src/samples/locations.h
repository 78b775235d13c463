/* The distinct addresses that samples have hit, and their names, each worked out once. */
#pragma once

#include <pthread.h>

#include "samples/location.h"
#include "samples/patterns.h"

struct location_entry {
    struct location_key key;
    struct location *location;
};

struct waiting_location {
    uint64_t offset; /* which is to be looked up */
    struct location *location;
};

typedef VEC(struct waiting_location) waiting_list;

/* The locations of one binary that wait for their names. One thread works on it at a time. */
struct name_queue {
    waiting_list waiting;
    struct arena names;
    bool is_busy, is_late;
};

enum { MAX_NAMING_THREADS = 8 };

struct locations {
    unsigned wants; /* NAME_* */
    bool live;
    const struct patterns *patterns;
    struct arena arena;
    TABLE(struct location_entry) all;
    size_t queued_count; /* how many of them have been handed on to be named */
    size_t named_count;  /* so many, from the first, are known to be named */
    struct map seen_binaries;

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t changed;
    struct map queues;              /* by binary */
    VEC(struct name_queue *) ready; /* those that have work */
    pthread_t threads[MAX_NAMING_THREADS];
    unsigned thread_count, busy_count;
    bool stopping, out_of_memory;
};

void locations_init(struct locations *locations, unsigned wants, bool live,
                    const struct patterns *patterns);
void locations_free(struct locations *locations);

/* From now on, new locations are named on up to `count` other threads as they arrive. */
void locations_name_ahead(struct locations *locations, unsigned count);

/* `binary` may be NULL. Returns the id, or NO_ID when memory runs out. */
uint32_t locations_intern(struct locations *locations, struct binary *binary, uint64_t offset,
                          uint32_t version, unsigned flags);

/* Hands the newest on to be named, which otherwise waits until there are many. */
void locations_request_names(struct locations *locations);

/* Names all that still wait. Returns false when memory runs out. */
bool locations_name_all(struct locations *locations);

/* Helps until a location that was handed on is named, and fails likewise. Any thread may call it.
 */
bool locations_await(struct locations *locations, const struct location *location);

/* A location's frames, or NULL when memory runs out. */
static inline const perch_frame *locations_frames(struct locations *locations,
                                                  struct location *location) {
    return location->frames || locations_name_all(locations) ? location->frames : NULL;
}

static inline struct location *locations_get(const struct locations *locations, uint32_t id) {
    return locations->all.items[id].location;
}

/* The offset that is looked up for a location. */
static inline uint64_t location_lookup_offset(const struct location *location) {
    return location->key.offset - (location->key.flags & LOCATION_RETURN ? 1 : 0);
}
