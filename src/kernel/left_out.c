#include "kernel/left_out.h"

#include "base/clock.h"
#include "base/error.h"

enum {
    LOOK_MS = 200,
    REST_PER_LOOK = 200, /* in lengths of a look, so that thousands of processes cost little */
    NOTABLE_TICKS = 5,   /* of 10 ms */
    NOTABLE_PART = 10,   /* a tenth of the target's own time */
};

bool left_out_find(struct left_out *left_out, const struct places *places) {
    const id_list *targets = &places->processes;
    if (!targets->count || places->search.with_children)
        return true;
    AUTO_VEC id_list family = {0};
    if (!vec_append(&family, targets->items, targets->count) || !add_descendants(&family))
        return false;
    for (size_t i = 0; family.count > targets->count && i < family.count; i++) {
        struct watched_process process = {family.items[i], .is_target = i < targets->count};
        if (!process_stat_read(process.pid, &process.first))
            continue;
        process.latest = process.first;
        if (!vec_push(&left_out->processes, process))
            return false;
    }
    return true;
}

void left_out_free(struct left_out *left_out) {
    vec_free(&left_out->processes);
    *left_out = (struct left_out){0};
}

static void update(struct watched_process *process) {
    struct process_stat now;
    /* Times that go back are those of a new process with the same number. */
    process->has_ended = process->has_ended || !process_stat_read(process->pid, &now) ||
                         now.own_ticks < process->latest.own_ticks ||
                         now.reaped_ticks < process->latest.reaped_ticks;
    if (!process->has_ended)
        process->latest = now;
}

static uint64_t own_work(const struct watched_process *process) {
    return process->latest.own_ticks - process->first.own_ticks;
}

static uint64_t reaped_work(const struct watched_process *process) {
    return process->latest.reaped_ticks - process->first.reaped_ticks;
}

/* The busiest of those left out, if together they have done enough to be missed. */
static const struct watched_process *find_worker(const struct left_out *left_out) {
    uint64_t of_targets = 0, own = 0, reaped = 0, of_ended = 0;
    const struct watched_process *busiest = NULL;
    vec_each (process, &left_out->processes) {
        if (process->is_target) {
            of_targets += own_work(process);
            continue;
        }
        own += own_work(process);
        reaped += reaped_work(process);
        /* Its parent is credited with its whole life, of which our part is counted already. */
        if (process->has_ended)
            of_ended += process->latest.own_ticks + process->latest.reaped_ticks;
        if (!busiest ||
            own_work(process) + reaped_work(process) > own_work(busiest) + reaped_work(busiest))
            busiest = process;
    }
    uint64_t work = own + reaped - MIN(reaped, of_ended);
    return work >= NOTABLE_TICKS && work * NOTABLE_PART >= of_targets ? busiest : NULL;
}

void left_out_look(struct left_out *left_out, bool is_last, const perch_listener *listener) {
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    if (!left_out->processes.count || (now < left_out->next_look_ns && !is_last))
        return;
    uint64_t before = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    vec_each (process, &left_out->processes)
        update(process);
    uint64_t cost = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before;
    left_out->next_look_ns = now + MAX(LOOK_MS * NS_PER_MS, cost * REST_PER_LOOK);
    const struct watched_process *worker = find_worker(left_out);
    if (!worker)
        return;
    notify(listener,
           "the target's existing children are left out, but they are doing work, as %s (pid %d) "
           "is; add --children",
           worker->latest.name, worker->pid);
    left_out_free(left_out);
}
