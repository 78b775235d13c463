#include "capture/ledger.h"

#include <stdio.h>

enum { NAME_SIZE = 64 };

/* It never changes, so a forked process shares its parent's. */
struct entry {
    size_t users;
    perch_record_mmap mapping;
    char path[];
};

struct ledger_process {
    int32_t pid;
    size_t thread_count;
    char name[NAME_SIZE];
    VEC(struct entry *) entries; /* oldest first, as later ones may overlap earlier ones */
};

struct ledger_thread {
    int32_t tid;
    struct ledger_process *process;
    char name[NAME_SIZE];
};

static struct ledger_thread *find_thread(const struct ledger *ledger, int32_t tid) {
    return map_get_pointer(&ledger->threads, (uint32_t)tid);
}

static struct ledger_process *find_process(const struct ledger *ledger, int32_t pid) {
    return map_get_pointer(&ledger->processes, (uint32_t)pid);
}

static void release_entry(struct entry *entry) {
    if (--entry->users == 0)
        free(entry);
}

static void forget_maps(struct ledger_process *process) {
    vec_each (entry, &process->entries)
        release_entry(*entry);
    vec_free(&process->entries);
}

static struct ledger_process *need_process(struct ledger *ledger, int32_t pid) {
    struct ledger_process *process = find_process(ledger, pid);
    if (process)
        return process;
    process = calloc(1, sizeof *process);
    if (!process || !map_put_pointer(&ledger->processes, (uint32_t)pid, process)) {
        free(process);
        return NULL;
    }
    process->pid = pid;
    return process;
}

static void remove_thread(struct ledger *ledger, struct ledger_thread *thread) {
    struct ledger_process *process = thread->process;
    map_remove(&ledger->threads, (uint32_t)thread->tid);
    free(thread);
    if (--process->thread_count)
        return;
    map_remove(&ledger->processes, (uint32_t)process->pid);
    forget_maps(process);
    free(process);
}

static bool name_thread(struct ledger *ledger, int32_t pid, int32_t tid, const char *name) {
    struct ledger_thread *thread = find_thread(ledger, tid);
    if (thread && thread->process->pid != pid) {
        remove_thread(ledger, thread); /* its EXIT record was lost */
        thread = NULL;
    }
    if (!thread) {
        struct ledger_process *process = need_process(ledger, pid);
        thread = process ? malloc(sizeof *thread) : NULL;
        if (!thread || !map_put_pointer(&ledger->threads, (uint32_t)tid, thread)) {
            free(thread);
            return false;
        }
        *thread = (struct ledger_thread){tid, process};
        process->thread_count++;
    }
    snprintf(thread->name, sizeof thread->name, "%s", name);
    if (pid == tid)
        memcpy(thread->process->name, thread->name, sizeof thread->name);
    return true;
}

static bool apply_fork(struct ledger *ledger, const perch_record *record) {
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%s", ledger_thread_name(ledger, record->task->parent_tid));
    if (!name_thread(ledger, record->pid, record->tid, name))
        return false;
    struct ledger_process *child = find_process(ledger, record->pid);
    const struct ledger_process *parent = find_process(ledger, record->task->parent_pid);
    if (record->pid != record->tid || !parent || parent == child)
        return true;
    forget_maps(child);
    if (!vec_append(&child->entries, parent->entries.items, parent->entries.count))
        return false;
    vec_each (entry, &child->entries)
        (*entry)->users++;
    return true;
}

/* Anonymous code may be a file's text that was moved there, which only the older mapping tells. */
static bool replaces(const perch_record_mmap *new, const perch_record_mmap *old) {
    bool covers = new->start <= old->start && old->start + old->length <= new->start + new->length;
    bool is_file = new->inode || new->build_id.size, was_file = old->inode || old->build_id.size;
    return covers && (is_file || !was_file);
}

static bool apply_mapping(struct ledger *ledger, const perch_record *record) {
    struct ledger_process *process = need_process(ledger, record->pid);
    size_t path_size = strlen(record->mmap->path) + 1;
    struct entry *added = process ? malloc(sizeof *added + path_size) : NULL;
    if (!added || !vec_reserve(&process->entries, process->entries.count + 1)) {
        free(added);
        return false;
    }
    added->users = 1;
    added->mapping = *record->mmap;
    added->mapping.path = memcpy(added->path, record->mmap->path, path_size);

    size_t kept = 0;
    vec_each (entry, &process->entries) {
        if (record->pid != KERNEL_PID && replaces(record->mmap, &(*entry)->mapping))
            release_entry(*entry);
        else
            process->entries.items[kept++] = *entry;
    }
    process->entries.items[kept] = added;
    process->entries.count = kept + 1;
    return true;
}

bool ledger_apply(struct ledger *ledger, const perch_record *record) {
    switch (record->type) {
    case PERF_RECORD_COMM:
        if (!name_thread(ledger, record->pid, record->tid, record->comm->name))
            return false;
        if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
            forget_maps(find_process(ledger, record->pid));
        return true;
    case PERF_RECORD_FORK:
        return apply_fork(ledger, record);
    case PERF_RECORD_EXIT:
        if (find_thread(ledger, record->tid))
            remove_thread(ledger, find_thread(ledger, record->tid));
        return true;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return ledger->ignores_maps || apply_mapping(ledger, record);
    default:
        return true;
    }
}

static void announce_maps(const struct ledger_process *process, int32_t tid,
                          const struct announcer *announcer) {
    vec_each (entry, &process->entries)
        announce_mapping(announcer, process->pid, tid, (*entry)->mapping);
}

/* Binaries are opened through a thread that lives, which the main one may not. */
static int32_t living_thread(const struct ledger *ledger, const struct ledger_process *process) {
    if (process->pid == KERNEL_PID)
        return 0;
    size_t position = 0;
    if (!find_thread(ledger, process->pid))
        for (struct ledger_thread *thread;
             (thread = map_next_pointer(&ledger->threads, &position));)
            if (thread->process == process)
                return thread->tid;
    return process->pid;
}

void ledger_announce(const struct ledger *ledger, const struct announcer *announcer) {
    size_t position = 0;
    for (struct ledger_thread *thread; (thread = map_next_pointer(&ledger->threads, &position));)
        if (thread->name[0])
            announce_thread(announcer, thread->process->pid, thread->tid, thread->name);
    position = 0;
    for (struct ledger_process *process;
         (process = map_next_pointer(&ledger->processes, &position));)
        announce_maps(process, living_thread(ledger, process), announcer);
}

void ledger_free(struct ledger *ledger) {
    size_t position = 0;
    for (struct ledger_thread *thread; (thread = map_next_pointer(&ledger->threads, &position));)
        free(thread);
    position = 0;
    for (struct ledger_process *process;
         (process = map_next_pointer(&ledger->processes, &position));) {
        forget_maps(process);
        free(process);
    }
    map_free(&ledger->threads);
    map_free(&ledger->processes);
}

bool ledger_next_thread(const struct ledger *ledger, size_t *position, int32_t *pid, int32_t *tid) {
    const struct ledger_thread *thread = map_next_pointer(&ledger->threads, position);
    if (thread) {
        *pid = thread->process->pid;
        *tid = thread->tid;
    }
    return thread;
}

bool ledger_has_thread(const struct ledger *ledger, int32_t tid) {
    return find_thread(ledger, tid);
}

const char *ledger_thread_name(const struct ledger *ledger, int32_t tid) {
    const struct ledger_thread *thread = find_thread(ledger, tid);
    return thread ? thread->name : "";
}

const char *ledger_process_name(const struct ledger *ledger, int32_t pid) {
    const struct ledger_process *process = find_process(ledger, pid);
    return process ? process->name : "";
}
