/* Every event that has a name on this machine. */
#pragma once

#include "events/events.h"

enum catalog_kind {
    CATALOG_HARDWARE,
    CATALOG_SOFTWARE,
    CATALOG_CACHE,
    CATALOG_PMU,
    CATALOG_VENDOR,
    CATALOG_TRACEPOINT,
    CATALOG_USDT, /* only of the programs that are named */
    CATALOG_KIND_COUNT,
};

struct catalog_entry {
    enum catalog_kind kind;
    const char *name;
    const char *alias, *description; /* each may be NULL */
};

/* A zeroed one is empty. */
struct catalog {
    VEC(struct catalog_entry) entries;
    struct arena arena;
};

/* Appends one kind's events, as `events` would find them. There are no tracepoints unless its
 * tracefs is set. Returns false when memory runs out. */
bool catalog_load(struct catalog *catalog, perch_events *events, enum catalog_kind kind);

/* Appends the probes of one program, with their fields. `wanted` is BINARY[:PATTERN]. */
int catalog_load_usdt(struct catalog *catalog, perch_events *events, const char *wanted,
                      perch_error *error);
void catalog_free(struct catalog *catalog);
