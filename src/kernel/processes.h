/* Finding running processes: by name, by user and by descent. */
#pragma once

#include <perch/common.h>
#include <sys/types.h>

#include "base/vec.h"

typedef VEC(int32_t) id_list;

/* Each appends to `ids`, and returns a negative errno on failure. */
int list_processes(id_list *ids);
int list_threads(int32_t pid, id_list *ids);

bool has_id(const id_list *ids, int32_t id);

/* A number from a line of a task's status, such as "\nTgid:"; -1 if there is no such task. */
int32_t task_status_number(int32_t tid, const char *key, unsigned column);

struct process_stat {
    char name[16];
    int32_t parent;
    uint64_t own_ticks, reaped_ticks; /* its CPU time, and that of the children it waited for */
};

/* False if there is no such process. */
bool process_stat_read(int32_t pid, struct process_stat *stat);

/* Appends the descendants of `pids`, but neither this process nor those below it. Returns false
 * when memory runs out. */
bool add_descendants(id_list *pids);

/* Zeroed, it finds nothing. */
struct process_search {
    char *names; /* a list, or NULL for any */
    bool has_user;
    uid_t user;
    bool with_children;
    int32_t workload_pid; /* never found, like this process */
    id_list forbidden;    /* those that fit, but that we may not measure */
};

/* Takes a user's name or number. */
int search_set_user(struct process_search *search, const char *user, perch_error *error);

/* Appends what is not in `pids` yet. Returns false when memory runs out. */
bool search_processes(struct process_search *search, id_list *pids);

void search_free(struct process_search *search);
