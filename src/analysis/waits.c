#include "analysis/waits.h"

#include "records/codec.h"

/* What a wait's sample says. The bytes and the chain stay with the thread. */
struct wait {
    uint64_t began, since; /* the latter moves on at each cut; both are 0 while the thread runs */
    uint64_t woken_at;     /* or 0 */
    uint32_t cpu;
    bool is_preempted;
    bool has_sample, has_chain;
    uint64_t ip;
    perch_stack_state state; /* of the chain */
    enum wait_reason reason;
    struct futex_call futex;
};

struct waiter {
    int32_t pid, tid;
    bool has_exited;
    struct wait wait;
    struct out sample;   /* of the last switch */
    VEC(uint64_t) chain; /* that was read while it slept */
};

struct ended_wait {
    const struct waiter *waiter;
    struct wait wait;
    uint64_t end;
};

static struct waiter *find_waiter(const struct waits *waits, int32_t tid) {
    return map_get_pointer(&waits->by_tid, (uint32_t)tid);
}

static struct waiter *need_waiter(struct waits *waits, int32_t pid, int32_t tid) {
    struct waiter *waiter = find_waiter(waits, tid);
    if (waiter)
        return waiter;
    waiter = malloc(sizeof *waiter);
    if (!waiter || !map_put_pointer(&waits->by_tid, (uint32_t)tid, waiter)) {
        free(waiter);
        return NULL;
    }
    *waiter = (struct waiter){pid, tid, .sample = out_to_memory()};
    return waiter;
}

static void free_waiter(struct waiter *waiter) {
    out_free(&waiter->sample);
    vec_free(&waiter->chain);
    free(waiter);
}

static void remove_waiter(struct waits *waits, struct waiter *waiter) {
    map_remove(&waits->by_tid, (uint32_t)waiter->tid);
    free_waiter(waiter);
}

static bool restore_sample(struct waits *waits, const struct waiter *waiter) {
    struct cursor bytes =
        cursor_over(waiter->sample.bytes, waiter->sample.size, waiter->sample.big_endian);
    arena_reset(&waits->lent.arena);
    if (record_decode_into(&waits->lent, bytes, waits->event, NULL) < 0)
        return false;
    /* Without a stack to unwind, they were wanted only for the futex. */
    if (!(waits->lent.body.fields & PERF_SAMPLE_STACK_USER))
        sample_drop_dump(&waits->lent.body);
    return true;
}

static void make_up_sample(struct waits *waits, const struct ended_wait *ended) {
    uint64_t fields = waits->event->attr.sample_type;
    perch_record_sample *sample = &waits->lent.body;
    *sample = (perch_record_sample){fields, ended->wait.ip};
    waits->lent.record =
        (perch_record){PERF_RECORD_SAMPLE,
                       PERF_RECORD_MISC_USER,
                       HOST_BIG_ENDIAN,
                       waits->event,
                       .known = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | (fields & PERF_SAMPLE_CPU),
                       .pid = ended->waiter->pid,
                       .tid = ended->waiter->tid,
                       .cpu = ended->wait.cpu,
                       .sample = sample};
    if (!ended->wait.has_chain || !(fields & PERF_SAMPLE_CALLCHAIN))
        return;
    sample->chain = ended->waiter->chain.items;
    sample->chain_count = ended->waiter->chain.count;
    waits->lent.record.misc = misc_with_stack_state(PERF_RECORD_MISC_USER, ended->wait.state);
}

perch_record *waits_next(struct waits *waits) {
    if (waits->taken == waits->ended.count) {
        waits->taken = waits->ended.count = 0;
        return NULL;
    }
    const struct ended_wait *ended = &waits->ended.items[waits->taken++];
    const struct wait *wait = &ended->wait;
    if (!wait->has_sample || !restore_sample(waits, ended->waiter))
        make_up_sample(waits, ended);
    perch_record *record = &waits->lent.record;
    record->misc = misc_with_wait_note(record->misc & ~PERF_RECORD_MISC_SWITCH_OUT_PREEMPT,
                                       wait->is_preempted ? WAIT_UNKNOWN : wait->reason);
    record->misc |= wait->is_preempted ? PERF_RECORD_MISC_SWITCH_OUT_PREEMPT : 0;
    record->time = ended->end;
    record->sample->period = ended->end - wait->since;
    record->sample->weight =
        wait->woken_at ? ended->end - MIN(MAX(wait->woken_at, wait->since), ended->end) : 0;
    record->sample->address = wait->is_preempted ? 0 : wait->futex.address;
    return record;
}

static bool end_wait(struct waits *waits, struct waiter *waiter, uint64_t end) {
    if (!waiter->wait.since || end <= waiter->wait.since)
        return true;
    if (!vec_push(&waits->ended, (struct ended_wait){waiter, waiter->wait, end}))
        return false;
    waiter->wait.since = end;
    return true;
}

/* A wait that is still open here has lost its end, so its length cannot be known. */
static void drop_stale(struct waits *waits, struct waiter *waiter) {
    if (!waiter->wait.since)
        return;
    waits->endless_count++;
    waiter->wait = (struct wait){0};
}

void waits_note_running(struct waits *waits, int32_t tid) {
    struct waiter *waiter = find_waiter(waits, tid);
    if (waiter)
        drop_stale(waits, waiter);
}

static void set_futex(const struct waits *waits, struct waiter *waiter, struct futex_call call) {
    const struct waiter *joined = find_waiter(waits, futex_joined_tid(call));
    bool joins = joined && joined->pid == waiter->pid;
    waiter->wait.futex = call;
    waiter->wait.reason = joins ? WAIT_CHILD : call.address ? WAIT_FUTEX : WAIT_UNKNOWN;
}

bool waits_note_futex(struct waits *waits, const perch_record *record, struct futex_call call) {
    struct waiter *waiter = need_waiter(waits, record->pid, record->tid);
    if (waiter)
        set_futex(waits, waiter, call);
    return waiter;
}

static bool keep_sample(struct waits *waits, const perch_record *record) {
    struct waiter *waiter = need_waiter(waits, record->pid, record->tid);
    if (!waiter)
        return false;
    drop_stale(waits, waiter);
    struct futex_call call;
    if (futex_call_in(waits->registers, &record->sample->user_registers, &call))
        set_futex(waits, waiter, call);
    waiter->wait.has_sample = true;
    waiter->sample.size = 0;
    waiter->sample.big_endian = record->big_endian;
    /* Its stack copy need not lie within its bytes. */
    return record_encode_any_size(record, record->event, &waiter->sample, NULL) == 0;
}

bool waits_switch_out(struct waits *waits, const perch_record *record, bool is_preempted) {
    struct waiter *waiter = need_waiter(waits, record->pid, record->tid);
    if (!waiter)
        return false;
    drop_stale(waits, waiter);
    waiter->wait.began = waiter->wait.since = record->time;
    waiter->wait.cpu = record->cpu;
    waiter->wait.is_preempted = is_preempted;
    if (waiter->has_exited && !is_preempted)
        remove_waiter(waits, waiter);
    return true;
}

bool waits_switch_in(struct waits *waits, int32_t tid, uint64_t time) {
    struct waiter *waiter = find_waiter(waits, tid);
    if (!waiter)
        return true;
    struct wait *wait = &waiter->wait;
    uint64_t length = wait->since ? time - MIN(time, wait->since) : 0;
    uint64_t delay = waits->queues ? run_queues_estimate(waits->queues, tid, time, length) : 0;
    if (!wait->is_preempted && !wait->woken_at)
        wait->woken_at = time - delay;
    bool ok = end_wait(waits, waiter, time);
    struct wait ended = waiter->wait;
    waiter->wait = (struct wait){0};
    /* A thread may be preempted on its way to sleep. */
    if (ended.is_preempted)
        set_futex(waits, waiter, ended.futex);
    return ok;
}

static bool is_asleep(const struct waiter *waiter) {
    return waiter && waiter->wait.since && !waiter->wait.is_preempted && !waiter->wait.woken_at;
}

bool waits_wake(struct waits *waits, int32_t tid, uint64_t time) {
    struct waiter *waiter = find_waiter(waits, tid);
    if (!is_asleep(waiter))
        return false;
    waiter->wait.woken_at = time;
    return true;
}

/* Events of a whole CPU see a thread leave it once more after its EXIT record, for good. */
static bool apply_exit(struct waits *waits, const perch_record *record) {
    struct waiter *waiter = need_waiter(waits, record->pid, record->tid);
    if (waiter && waits->follows_cpus)
        waiter->has_exited = true;
    else if (waiter)
        remove_waiter(waits, waiter);
    return waiter;
}

bool waits_apply(struct waits *waits, const perch_record *record) {
    if (record->tid <= 0)
        return true; /* the idle task, or one that has already given up its number */
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        return record->event != waits->event || keep_sample(waits, record);
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
            return waits_switch_out(waits, record,
                                    record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
        return need_waiter(waits, record->pid, record->tid) &&
               waits_switch_in(waits, record->tid, record->time);
    case PERF_RECORD_FORK:
        if (find_waiter(waits, record->tid))
            remove_waiter(waits, find_waiter(waits, record->tid));
        return true;
    case PERF_RECORD_EXIT:
        return apply_exit(waits, record);
    default:
        return true;
    }
}

bool waits_begin(struct waits *waits, int32_t pid, int32_t tid, uint64_t time) {
    struct waiter *waiter = need_waiter(waits, pid, tid);
    if (waiter)
        waiter->wait = (struct wait){time, time};
    return waiter;
}

bool waits_lacks_stack(const struct waits *waits, int32_t tid, uint64_t time) {
    const struct waiter *waiter = find_waiter(waits, tid);
    const struct wait *wait = waiter ? &waiter->wait : NULL;
    return wait && wait->since && wait->began <= time && !wait->is_preempted && !wait->has_sample &&
           !wait->has_chain;
}

bool waits_give_stack(struct waits *waits, int32_t tid, const struct sleeper *sleeper) {
    struct waiter *waiter = find_waiter(waits, tid);
    struct wait *wait = &waiter->wait;
    waiter->chain.count = 0;
    if (!vec_append(&waiter->chain, sleeper->stack->chain, sleeper->stack->chain_count))
        return false;
    wait->has_chain = true;
    wait->ip = sleeper->stack->ip;
    wait->state = sleeper->state;
    wait->reason = sleeper->reason;
    wait->futex = sleeper->futex;
    return true;
}

bool waits_cut(struct waits *waits, uint64_t time) {
    size_t position = 0;
    for (struct waiter *waiter; (waiter = map_next_pointer(&waits->by_tid, &position));)
        if (!waiter->has_exited && !end_wait(waits, waiter, time))
            return false;
    return true;
}

void waits_clear(struct waits *waits) {
    size_t position = 0;
    for (struct waiter *waiter; (waiter = map_next_pointer(&waits->by_tid, &position));)
        free_waiter(waiter);
    map_free(&waits->by_tid);
    vec_free(&waits->ended);
    waits->taken = 0;
    arena_free(&waits->lent.arena);
}
