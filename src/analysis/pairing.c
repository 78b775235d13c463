#include "analysis/pairing.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "analysis/syscall_names.h"
#include "base/pages.h"
#include "records/abi.h"

/* Positions in calls->all count from 1 here, and 0 stands for no call. */

/* A thread is in one system call at a time. */
struct calling_thread {
    int32_t key;
    enum call_role last_role;
    uint64_t last_time;
    size_t open;
    size_t interrupted; /* its last call, if a signal ended that */
    uint64_t exec_time; /* of an exec that has not yet returned, or 0 */
};

/* The stack pointer tells a call from every other that is under way, whichever thread or coroutine
 * makes it. An entry at the same place shows that the earlier call has been abandoned. */
struct open_frame {
    struct frame_key {
        uint64_t sp;
        int32_t pid;
        uint32_t callee;
    } key;
    size_t open;
};

/* Without it, a return belongs to the latest entry only if no call was abandoned. That is sure once
 * as many have returned as have entered. */
struct nesting {
    struct nesting_key {
        int32_t tid;
        uint32_t callee;
    } key;
    VEC(size_t) open, unsure;
};

void pairing_free(struct calls *calls) {
    vec_each (nesting, &calls->nestings) {
        vec_free(&nesting->open);
        vec_free(&nesting->unsure);
    }
    table_free(&calls->nestings);
    table_free(&calls->frames);
    table_free(&calls->threads);
    table_free(&calls->callees);
    vec_free(&calls->all);
    map_free(&calls->syscalls);
    map_free(&calls->narrow_pids);
    pool_free(&calls->names);
}

uint32_t pairing_callee(struct calls *calls, struct span name, const struct span *binary) {
    static const char *const kinds[] = {
        [CALLEE_EXITS] = "exit,exit_group",
        [CALLEE_FORKS] = "clone,clone3,fork,vfork",
        [CALLEE_EXECS] = "execve,execveat",
        [CALLEE_RESUMES] = "rt_sigreturn,sigreturn",
    };
    struct callee_key key = {pool_intern(&calls->names, name.start, name.length),
                             binary ? pool_intern(&calls->names, binary->start, binary->length)
                                    : NULL};
    uint32_t id = key.name && (key.binary || !binary) ? table_intern(&calls->callees, &key) : NO_ID;
    for (size_t kind = 0; id != NO_ID && !binary && kind < COUNT_OF(kinds); kind++)
        if (text_list_has(kinds[kind], key.name))
            calls->callees.items[id].kind = kind;
    return id;
}

static const struct known_event *event_of(const struct calls *calls, const struct hit *hit) {
    return &calls->events.items[hit->event];
}

/* Past the first few, they get a block that is seldom copied. Untouched, it costs nothing. */
static NEVER_INLINE bool make_room(struct calls *calls) {
    enum { FEW = 1 << 14, MANY = 1 << 21 };
    size_t count = calls->all.count;
    if (!vec_reserve(&calls->all, count < FEW ? count + 1 : MAX(count + 1, MANY)))
        return false;
    if (count >= FEW)
        pages_prepare(calls->all.items, calls->all.capacity * sizeof *calls->all.items);
    return true;
}

/* Returns its position, or 0 when memory runs out. */
static inline size_t begin_call(struct calls *calls, const struct hit *hit, uint32_t callee,
                                enum call_outcome outcome) {
    if (calls->all.count == calls->all.capacity && !make_room(calls))
        return 0;
    calls->all.items[calls->all.count] =
        (struct timed_call){hit->time, hit->time, 0,
                            hit->pid,  hit->tid,  hit->tag,
                            callee,    outcome,   .is_wanted = hit->is_wanted};
    return ++calls->all.count;
}

static inline struct timed_call *end_call(struct calls *calls, const struct hit *hit,
                                          size_t position) {
    struct timed_call *call = &calls->all.items[position - 1];
    call->has_result = hit->has_result;
    call->result = (int64_t)hit->result;
    call->end = MAX(call->start, hit->time);
    call->outcome = call->end == hit->time ? CALL_WHOLE : CALL_IN_DOUBT;
    call->is_wanted |= calls->returns_choose && hit->is_wanted;
    return call;
}

/* System calls */

/* NO_ID when memory runs out. An event of one call has the name of the kernel's function, such as
 * newfstat, so its number comes first. */
static uint32_t find_syscall(struct calls *calls, const struct hit *hit) {
    uint64_t number = hit->number;
    bool is_32_bit = map_get(&calls->narrow_pids, (uint32_t)hit->pid);
    uint64_t key = number << 1 | is_32_bit, known = map_get(&calls->syscalls, key);
    if (known)
        return (uint32_t)(known - 1);
    char text[32];
    struct span name, own_name = event_of(calls, hit)->is.name;
    if (!syscall_name(calls->arch, is_32_bit, number, &name)) {
        snprintf(text, sizeof text, "syscall_%" PRId64, (int64_t)number);
        name = own_name.length ? own_name : (struct span){text, strlen(text)};
    }
    uint32_t id = pairing_callee(calls, name, NULL);
    return id != NO_ID && map_put(&calls->syscalls, key, id + UINT64_C(1)) ? id : NO_ID;
}

/* NULL when memory runs out. */
static ALWAYS_INLINE struct calling_thread *find_thread(struct calls *calls, int32_t tid) {
    uint32_t id = calls->last_thread;
    if (id >= calls->threads.count || calls->threads.items[id].key != tid)
        calls->last_thread = id = table_intern(&calls->threads, &tid);
    return id == NO_ID ? NULL : &calls->threads.items[id];
}

/* The kernel's own codes for a call that is to be restarted show in the tracepoint. */
static bool is_interruption(int64_t result) {
    enum { FIRST_RESTART = 512, LAST_RESTART = 516 };
    return result == -EINTR || (result <= -FIRST_RESTART && result >= -LAST_RESTART);
}

/* A return from a signal handler forgets its number, and exec may change the table. */
static bool ends_open_call(const struct calls *calls, const struct calling_thread *thread,
                           uint32_t callee, uint64_t number) {
    const struct timed_call *open = &calls->all.items[thread->open - 1];
    return open->callee == callee || thread->exec_time ||
           (calls_callee(calls, open)->kind == CALLEE_RESUMES && (int32_t)number == -1);
}

static bool exit_without_entry(struct calls *calls, const struct hit *hit,
                               const struct calling_thread *thread, uint32_t callee) {
    unsigned kind = calls->callees.items[callee].kind;
    if (kind == CALLEE_FORKS && hit->result == 0)
        return true; /* a child comes out of its parent's call */
    size_t position = begin_call(calls, hit, callee, CALL_NO_ENTRY);
    /* The recording of a command begins inside its first call, which is one all the same. */
    if (position && kind == CALLEE_EXECS && thread->exec_time && !thread->last_role)
        end_call(calls, hit, position)->start = MIN(thread->exec_time, hit->time);
    return position;
}

static bool add_syscall(struct calls *calls, const struct hit *hit) {
    struct calling_thread *thread = find_thread(calls, hit->tid);
    uint32_t callee = find_syscall(calls, hit);
    if (!thread || callee == NO_ID)
        return false;
    struct calling_thread next = {thread->key, hit->role, hit->time};
    if (next.last_role == thread->last_role && next.last_time == thread->last_time)
        return true; /* perf now and then writes a record twice */
    bool ok = true;
    if (hit->role == ROLE_SYSCALL_ENTRY) {
        if (calls->callees.items[callee].kind != CALLEE_EXITS)
            ok = (next.open = begin_call(calls, hit, callee, CALL_NO_RETURN));
    } else if (!thread->open || !ends_open_call(calls, thread, callee, hit->number)) {
        ok = exit_without_entry(calls, hit, thread, callee);
    } else if (is_interruption(end_call(calls, hit, thread->open)->result)) {
        next.interrupted = thread->open;
    }
    *thread = next;
    return ok;
}

static bool set_narrow(struct calls *calls, int32_t pid, bool is_32_bit) {
    if (is_32_bit)
        return map_put(&calls->narrow_pids, (uint32_t)pid, true);
    map_remove(&calls->narrow_pids, (uint32_t)pid);
    return true;
}

static bool add_task_record(struct calls *calls, const perch_record *record) {
    struct calling_thread *thread = find_thread(calls, record->tid);
    if (!thread)
        return false;
    if (record->type == PERF_RECORD_COMM) {
        thread->exec_time = record->time;
        return true;
    }
    /* A thread that is killed in its sleep leaves the kernel's function, but never gets back. */
    if (record->type == PERF_RECORD_EXIT && thread->interrupted) {
        struct timed_call *call = &calls->all.items[thread->interrupted - 1];
        call->outcome = CALL_NO_RETURN;
        call->end = call->start;
    }
    *thread = (struct calling_thread){thread->key};
    return record->type == PERF_RECORD_EXIT ||
           set_narrow(calls, record->pid,
                      map_get(&calls->narrow_pids, (uint32_t)record->task->parent_pid));
}

/* Functions */

static bool enter_frame(struct calls *calls, const struct hit *hit, struct frame_key key) {
    uint32_t id = table_intern(&calls->frames, &key);
    return id != NO_ID &&
           (calls->frames.items[id].open = begin_call(calls, hit, key.callee, CALL_NO_RETURN));
}

/* A return on x86 pops 4 or 8 bytes. */
static bool leave_frame(struct calls *calls, const struct hit *hit, struct frame_key key) {
    bool has_popped = event_of(calls, hit)->is.has_popped;
    for (int tries = has_popped ? 2 : 1; tries; tries--) {
        key.sp -= has_popped ? sizeof(uint32_t) : 0;
        uint32_t id = table_find(&calls->frames, &key);
        if (id != NO_ID && calls->frames.items[id].open) {
            end_call(calls, hit, calls->frames.items[id].open);
            calls->frames.items[id].open = 0;
            return true;
        }
    }
    return begin_call(calls, hit, key.callee, CALL_NO_ENTRY);
}

static bool add_nested(struct calls *calls, const struct hit *hit) {
    struct nesting_key key = {hit->tid, event_of(calls, hit)->callee};
    uint32_t id = table_intern(&calls->nestings, &key);
    if (id == NO_ID)
        return false;
    struct nesting *nesting = &calls->nestings.items[id];
    if (hit->role == ROLE_ENTRY) {
        size_t position = begin_call(calls, hit, key.callee, CALL_NO_RETURN);
        return position && vec_push(&nesting->open, position);
    }
    if (!nesting->open.count)
        return begin_call(calls, hit, key.callee, CALL_NO_ENTRY);
    size_t position = nesting->open.items[--nesting->open.count];
    struct timed_call *call = end_call(calls, hit, position);
    if (nesting->open.count) {
        call->outcome = CALL_IN_DOUBT;
        return vec_push(&nesting->unsure, position);
    }
    while (nesting->unsure.count)
        calls->all.items[nesting->unsure.items[--nesting->unsure.count] - 1].outcome = CALL_WHOLE;
    return true;
}

static bool pair_hit(struct calls *calls, const struct hit *hit) {
    if (hit->role < ROLE_ENTRY)
        return add_syscall(calls, hit);
    if (!hit->has_sp)
        return add_nested(calls, hit);
    struct frame_key key = {hit->sp, hit->pid, event_of(calls, hit)->callee};
    return hit->role == ROLE_ENTRY ? enter_frame(calls, hit, key) : leave_frame(calls, hit, key);
}

bool pairing_add_hits(struct calls *calls, const struct hit *hits, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!pair_hit(calls, &hits[i]))
            return false;
    return true;
}

static bool maps_vdso(const perch_record *record) {
    return (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) &&
           text_equal(record->mmap->path, "[vdso]");
}

bool pairing_needs(const perch_record *record) {
    return record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT ||
           (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) ||
           maps_vdso(record);
}

bool pairing_add_record(struct calls *calls, const perch_record *record) {
    return maps_vdso(record) ? set_narrow(calls, record->pid, record->mmap->start <= UINT32_MAX)
                             : add_task_record(calls, record);
}
