/* Events follow only the children that are born later. This watches those that were there before,
 * and says so if they do the work. */
#pragma once

#include "kernel/places.h"

struct watched_process {
    int32_t pid;
    bool is_target, has_ended;
    struct process_stat first, latest;
};

/* Zeroed, it watches nothing. */
struct left_out {
    VEC(struct watched_process) processes;
    uint64_t next_look_ns;
};

/* Returns false when memory runs out. The caller frees it even then. */
bool left_out_find(struct left_out *left_out, const struct places *places);
void left_out_free(struct left_out *left_out);

/* It may be called often, and tells the listener at most once. */
void left_out_look(struct left_out *left_out, bool is_last, const perch_listener *listener);
