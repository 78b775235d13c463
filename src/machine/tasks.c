/* The lives of processes and threads. */
#include <stdio.h>

#include "machine/machine.h"
#include "records/abi.h"

static uint64_t key_of(int32_t id) {
    return (uint32_t)id;
}

static struct process *process_new(struct machine *machine, int32_t pid, struct process *parent,
                                   uint64_t birth) {
    struct process *process = calloc(1, sizeof *process);
    if (!process)
        return NULL;
    if (parent)
        *process = *parent;
    process->pid = pid;
    process->generation = (uint32_t)map_get(&machine->generations, key_of(pid));
    process->thread_count = 0;
    process->birth = birth ? birth : map_get(&machine->births, key_of(pid));
    process->jitdump = NULL;
    if (parent)
        process->maps->users++;
    else
        process->maps = maps_new(&machine->last_space_id);
    if (process->maps && map_put_pointer(&machine->processes, key_of(pid), process))
        return process;
    maps_release(process->maps);
    free(process);
    return NULL;
}

struct process *machine_find_process(const struct machine *machine, int32_t pid) {
    return map_get_pointer(&machine->processes, key_of(pid));
}

static void process_release(struct machine *machine, struct process *process) {
    if (--process->thread_count)
        return;
    if (machine_find_process(machine, process->pid) == process)
        map_remove(&machine->processes, key_of(process->pid));
    maps_release(process->maps);
    free(process);
}

struct thread *machine_find_thread(const struct machine *machine, int32_t tid) {
    return map_get_pointer(&machine->threads, key_of(tid));
}

static void thread_free(struct machine *machine, struct thread *thread) {
    if (machine->on_thread_end)
        machine->on_thread_end(machine->context, thread->serial);
    process_release(machine, thread->process);
    free(thread);
}

/* The name that perf gives to a thread whose own is not known. */
static const char *made_up_comm(struct machine *machine, int32_t tid) {
    char comm[16];
    snprintf(comm, sizeof comm, ":%d", tid);
    return pool_text(&machine->names, tid ? comm : "swapper");
}

/* Takes the place of any earlier thread with this tid. */
static struct thread *thread_new(struct machine *machine, struct process *process, int32_t tid,
                                 const char *comm) {
    if (!process)
        return NULL;
    process->thread_count++;
    struct thread *old = machine_find_thread(machine, tid), *thread = malloc(sizeof *thread);
    comm = comm ? comm : made_up_comm(machine, tid);
    if (!thread || !comm || !map_put_pointer(&machine->threads, key_of(tid), thread)) {
        process_release(machine, process);
        free(thread);
        return NULL;
    }
    *thread = (struct thread){tid, ++machine->last_serial, comm, process, false};
    if (tid == process->pid)
        process->comm = comm;
    if (old)
        thread_free(machine, old);
    return thread;
}

struct thread *machine_thread(struct machine *machine, int32_t pid, int32_t tid) {
    struct thread *thread = machine_find_thread(machine, tid);
    if (thread && thread->process->pid == pid)
        return thread;
    struct process *process = machine_find_process(machine, pid);
    /* Old recorders announce each thread as a process of its own, so the name carries over. */
    const char *comm = thread && !thread->has_exited ? thread->comm : NULL;
    return thread_new(machine, process ? process : process_new(machine, pid, NULL, 0), tid, comm);
}

const struct thread *machine_next_thread(const struct machine *machine, size_t *position) {
    const struct thread *thread;
    do
        thread = map_next_pointer(&machine->threads, position);
    while (thread && thread->has_exited);
    return thread;
}

static bool apply_comm(struct machine *machine, const perch_record *record) {
    const char *comm = pool_text(&machine->names, record->comm->name);
    if (!comm)
        return false;
    if (record->misc & PERF_RECORD_MISC_COMM_EXEC) {
        struct process *process = process_new(machine, record->pid, NULL, record->time);
        if (process)
            process->in_exec = true;
        return thread_new(machine, process, record->tid, comm);
    }
    struct thread *thread = machine_thread(machine, record->pid, record->tid);
    if (!thread)
        return false;
    thread->comm = comm;
    if (record->tid == record->pid)
        thread->process->comm = comm;
    return true;
}

static bool apply_fork(struct machine *machine, const perch_record *record) {
    const struct thread *parent = machine_find_thread(machine, record->task->parent_tid);
    const char *comm = parent && parent->comm[0] != ':' ? parent->comm : NULL;
    struct process *process =
        record->pid == record->tid ? NULL : machine_find_process(machine, record->pid);
    if (!process) {
        /* perf flags the forks that it makes up for running processes, whose maps then follow. */
        bool inherits = !(record->misc & PERF_RECORD_MISC_FORK_EXEC) && record->pid == record->tid;
        process =
            process_new(machine, record->pid,
                        inherits ? machine_find_process(machine, record->task->parent_pid) : NULL,
                        record->time);
    }
    return thread_new(machine, process, record->tid, comm);
}

static void apply_exit(struct machine *machine, const perch_record *record) {
    struct thread *thread = machine_find_thread(machine, record->tid);
    if (!thread || thread->has_exited)
        return;
    int32_t *slot = &machine->exited[machine->exit_count++ % EXITED_THREADS_KEPT];
    struct thread *oldest = machine_find_thread(machine, *slot);
    if (oldest && oldest->has_exited) {
        map_remove(&machine->threads, key_of(*slot));
        thread_free(machine, oldest);
    }
    thread->has_exited = true;
    *slot = record->tid;
}

static bool apply_cgroup(struct machine *machine, const perch_record_cgroup *cgroup) {
    const char *path = pool_text(&machine->names, cgroup->path);
    return path && map_put_pointer(&machine->cgroups, cgroup->id, path);
}

bool machine_apply_task(struct machine *machine, const perch_record *record) {
    switch (record->type) {
    case PERF_RECORD_COMM:
        return apply_comm(machine, record);
    case PERF_RECORD_FORK:
        return apply_fork(machine, record);
    case PERF_RECORD_EXIT:
        apply_exit(machine, record);
        return true;
    case PERF_RECORD_CGROUP:
        return apply_cgroup(machine, record->cgroup);
    default:
        return true;
    }
}

void machine_free(struct machine *machine) {
    size_t position = 0;
    for (struct thread *thread; (thread = map_next_pointer(&machine->threads, &position));)
        thread_free(machine, thread);
    position = 0;
    for (struct ksymbol *symbol; (symbol = map_next_pointer(&machine->ksymbols, &position));)
        free(symbol);
    map_free(&machine->ksymbols);
    map_free(&machine->births);
    map_free(&machine->threads);
    map_free(&machine->processes);
    map_free(&machine->generations);
    map_free(&machine->cgroups);
    pool_free(&machine->names);
    maps_release(machine->modules);
}
