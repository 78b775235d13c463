/* What runtimes.c, which follows the processes, shares with snapshots.c. */
#pragma once

#include "base/threads.h"
#include "runtimes/runtime.h"
#include "runtimes/runtimes.h"

/* A process that holds a runtime. */
struct target {
    int32_t pid;
    const struct runtime *runtime;
    uint64_t library_hash;
    bool has_inner_tids; /* it is in a pid namespace of its own */

    uint64_t last_seen; /* a record's time */
    bool has_exited;    /* its first thread has, which others may outlive */
    bool is_given_up;   /* its version is not known, or it may no longer be read */
    bool has_looked_for_names, has_own_names;

    pthread_mutex_t snap_lock; /* guards runtime->snap and inner_tids */
    struct map inner_tids;
    _Alignas(uint64_t) char state[];
};

/* A snapshot on its way to its sample. */
struct kept_snapshot {
    uint64_t time;
    struct snapshot snapshot;
    struct snapshot_frame frames[];
};

struct runtimes {
    const perch_listener *listener;
    struct managed_names *names;
    unsigned noted; /* a bit for each note that was given */
    uint64_t time;  /* of the last record */

    pthread_rwlock_t targets_lock; /* held to change the map, and by runtimes_snap */
    struct map targets;            /* by pid */

    pthread_mutex_t snapshots_lock;
    struct map snapshots;          /* by thread and time */
    struct map last_callers;       /* by tid, a hash of those in its last timely snapshot */
    struct kept_snapshot *current; /* of the last sample, or NULL */
    struct map waits;              /* by tid, the snapshot of its last switch */

    struct memory *memory; /* NULL until a runtime is found */
    frame_list frames;
};

/* Makes the snapshot of a sample the one that snapshots_find gives. */
void snapshots_claim(struct runtimes *runtimes, const perch_record *record, bool is_wait);
const struct snapshot *snapshots_find(struct runtimes *runtimes, int32_t tid, bool is_wait);
void snapshots_end_thread(struct runtimes *runtimes, int32_t tid);

/* Frees those whose samples, before `time`, never came. */
void snapshots_drop_before(struct runtimes *runtimes, uint64_t time);
void snapshots_free(struct runtimes *runtimes);

/* A thread's id in its innermost pid namespace. */
int32_t innermost_id(int32_t pid, int32_t tid);
