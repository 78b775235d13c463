/* The running kernel's tracepoints. */
#pragma once

#include "base/out.h"
#include "events/events.h"

/* Where tracefs is mounted, as a static string, or NULL. It changes nothing. */
const char *tracefs_mount_point(void);

/* Makes events->tracefs a folder that can be read. Like perf, it mounts one if need be. */
int events_need_tracefs(perch_events *events, perch_error *error);

/* Whether a second definition of a probe adds a place to it. Before Linux 5.4 it replaces it. */
bool tracefs_joins_probes(const char *tracefs);

struct tracepoint_names {
    const char **items; /* as "system:name", sorted */
    size_t count;
};

/* Finds what matches two shell patterns. The names are in `arena`. */
bool tracefs_find(const char *tracefs, const char *system, const char *name, struct arena *arena,
                  struct tracepoint_names *names);

/* Appends a file from the folder of a tracepoint such as "sched:sched_switch". */
int tracefs_read(const char *tracefs, const char *tracepoint, const char *file, struct out *content,
                 perch_error *error);
int tracefs_read_id(const char *tracefs, const char *tracepoint, uint64_t *id, perch_error *error);
