/* Which processes hold a runtime, and the unwinding of their samples. */
#include <elf.h>
#include <errno.h>
#include <signal.h>

#include "base/error.h"
#include "base/file.h"
#include "binary/files.h"
#include "records/abi.h"
#include "records/event.h"
#include "runtimes/private.h"
#include "runtimes/visit.h"

static const struct runtime *const RUNTIMES[] = {&python_runtime, &hotspot_runtime, &v8_runtime};

/* Other threads are sampled for a while after the first has exited. A script that starts one short
 * interpreter after the other also finds the readers awake. */
#define KEPT_AFTER_EXIT NS_PER_SECOND

struct runtimes *runtimes_new(const perch_listener *listener) {
    struct runtimes *runtimes = malloc(sizeof *runtimes);
    if (!runtimes)
        return NULL;
    *runtimes =
        (struct runtimes){listener, managed_names_new(), .targets_lock = PTHREAD_RWLOCK_INITIALIZER,
                          .snapshots_lock = PTHREAD_MUTEX_INITIALIZER};
    if (runtimes->names)
        return runtimes;
    free(runtimes);
    return NULL;
}

static struct target *target_new(const struct runtimes *runtimes, const struct runtime *runtime,
                                 int32_t pid) {
    struct target *target = calloc(1, sizeof *target + runtime->state_size);
    if (target)
        *target = (struct target){pid, runtime, .last_seen = runtimes->time,
                                  .has_inner_tids = runtime->snap && innermost_id(pid, pid) != pid,
                                  .snap_lock = PTHREAD_MUTEX_INITIALIZER};
    return target;
}

static void target_free(struct target *target) {
    if (!target)
        return;
    target->runtime->close(target->state);
    map_free(&target->inner_tids);
    free(target);
}

void runtimes_free(struct runtimes *runtimes) {
    if (!runtimes)
        return;
    size_t position = 0;
    for (struct target *target; (target = map_next_pointer(&runtimes->targets, &position));)
        target_free(target);
    map_free(&runtimes->targets);
    snapshots_free(runtimes);
    managed_names_free(runtimes->names);
    vec_free(&runtimes->frames);
    free(runtimes->memory);
    free(runtimes);
}

struct managed_names *runtimes_names(struct runtimes *runtimes) {
    return runtimes->names;
}

static struct target *find_target(const struct runtimes *runtimes, int32_t pid) {
    return map_get_pointer(&runtimes->targets, (uint32_t)pid);
}

/* Takes over `target`, which may be NULL. Returns whether the pid has one now. */
static bool set_target(struct runtimes *runtimes, int32_t pid, struct target *target) {
    struct target *old = find_target(runtimes, pid);
    if (!old && !target)
        return false;
    pthread_rwlock_wrlock(&runtimes->targets_lock);
    map_remove(&runtimes->targets, (uint32_t)pid);
    bool is_set = target && map_put_pointer(&runtimes->targets, (uint32_t)pid, target);
    pthread_rwlock_unlock(&runtimes->targets_lock);
    target_free(old);
    if (!is_set)
        target_free(target);
    return is_set;
}

static bool is_first_note(struct runtimes *runtimes, unsigned subject) {
    bool is_first = !(runtimes->noted & 1u << subject);
    runtimes->noted |= 1u << subject;
    return is_first;
}

static void note_version(struct runtimes *runtimes, const struct runtime *runtime, int32_t pid) {
    if (is_first_note(runtimes, runtime->language))
        notify(runtimes->listener,
               "process %d has a build of %s that perch cannot read, so only its native frames "
               "show; use %s on x86-64, or have it write a perf map",
               pid, runtime->name, runtime->versions);
}

static void note_refusal(struct runtimes *runtimes, const struct runtime *runtime, int32_t pid) {
    char scope[8] = "0";
    file_read_line(scope, sizeof scope, "/proc/sys/kernel/yama/ptrace_scope");
    const char *remedy = "record as root, or with CAP_SYS_PTRACE";
    if (scope[0] == '1')
        remedy = "kernel.yama.ptrace_scope is 1, so let perch start the program, record as root, "
                 "or set it to 0";
    else if (scope[0] == '2')
        remedy = "kernel.yama.ptrace_scope is 2, so record as root, or set it to 0";
    else if (scope[0] == '3')
        remedy = "kernel.yama.ptrace_scope is 3, which refuses everyone until the next boot";
    if (is_first_note(runtimes, LANGUAGE_COUNT))
        notify(runtimes->listener,
               "the memory of process %d may not be read, so the frames of %s are missing; %s", pid,
               runtime->name, remedy);
}

/* Returns false unless the mapping holds the runtime's function. */
static bool find_library(const struct runtime *runtime, const struct mapping *mapping,
                         struct library *library) {
    struct elf_symbol symbol = elf_find_export(library->image, runtime->function);
    uint64_t offset;
    if (!symbol.value || !image_vaddr_to_offset(library->image, symbol.value, &offset) ||
        offset - mapping->offset >= mapping->end - mapping->start)
        return false;
    library->bias = mapping->start + (offset - mapping->offset) - symbol.value;
    return true;
}

static bool may_read(struct runtimes *runtimes, int32_t pid, uint64_t address) {
    struct memory *memory = runtimes->memory;
    memory->pid = pid;
    memory->last_error = 0;
    return memory_copy(memory, address, &(char){0}, 1) || memory_is_gone(memory) ||
           memory->last_error == -EFAULT;
}

static bool add_target(struct runtimes *runtimes, const struct runtime *runtime, int32_t pid,
                       const struct mapping *mapping, const struct library *library) {
    if (!runtimes->memory && !(runtimes->memory = calloc(1, sizeof *runtimes->memory)))
        return false;
    struct target *target = target_new(runtimes, runtime, pid);
    if (!target)
        return false;
    target->library_hash = binary_key_hash(&mapping->binary->key);
    if (library->image->machine != EM_X86_64 || !library->image->is_64_bit ||
        !runtime->open(target->state, library))
        note_version(runtimes, runtime, pid);
    else if (!may_read(runtimes, pid, mapping->start))
        note_refusal(runtimes, runtime, pid);
    else
        return set_target(runtimes, pid, target);
    target_free(target);
    return false;
}

bool runtimes_offer(struct runtimes *runtimes, int32_t pid, const struct mapping *mapping,
                    enum language *language) {
    if (!mapping->executable || mapping->binary->key.kind != BINARY_FILE)
        return false;
    const struct target *target = find_target(runtimes, pid);
    if (target) {
        *language = target->runtime->language;
        return true;
    }
    struct library library = {binary_image(mapping->binary)};
    for (size_t i = 0; library.image && i < COUNT_OF(RUNTIMES); i++) {
        *language = RUNTIMES[i]->language;
        if (find_library(RUNTIMES[i], mapping, &library))
            return add_target(runtimes, RUNTIMES[i], pid, mapping, &library);
    }
    return false;
}

static void apply_fork(struct runtimes *runtimes, const perch_record *record) {
    const struct target *parent = find_target(runtimes, record->task->parent_pid);
    struct target *child = parent ? target_new(runtimes, parent->runtime, record->pid) : NULL;
    if (child) {
        child->library_hash = parent->library_hash;
        memcpy(child->state, parent->state, parent->runtime->shared_size);
    }
    set_target(runtimes, record->pid, child);
}

void runtimes_apply(struct runtimes *runtimes, const perch_record *record) {
    runtimes->time = MAX(runtimes->time, record->time);
    if (!runtimes->targets.count || !record->body)
        return;
    struct target *target = find_target(runtimes, record->pid);
    if (record->type == PERF_RECORD_FORK && record->pid == record->tid) {
        apply_fork(runtimes, record);
    } else if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
        set_target(runtimes, record->pid, NULL);
    } else if (record->type == PERF_RECORD_EXIT) {
        snapshots_end_thread(runtimes, record->tid);
        if (target && record->pid == record->tid) {
            target->has_exited = true;
            target->last_seen = record->time;
        }
    } else if (record->type == PERF_RECORD_SAMPLE && target) {
        target->last_seen = record->time;
        if (target->runtime->snap)
            snapshots_claim(runtimes, record, is_off_cpu_event(record->event));
    }
}

enum urgency runtimes_begin_batch(struct runtimes *runtimes, uint64_t memory_ns) {
    if (!runtimes->targets.count)
        return READ_NEVER;
    memory_renew(runtimes->memory);
    snapshots_drop_before(runtimes, runtimes->time);
    enum urgency urgency = READ_NEVER;
    AUTO_VEC VEC(int32_t) ended = {0};
    size_t position = 0;
    for (struct target *target; (target = map_next_pointer(&runtimes->targets, &position));) {
        target->last_seen = target->last_seen ? target->last_seen : runtimes->time;
        uint64_t quiet_ns = runtimes->time - target->last_seen;
        bool is_gone = target->has_exited && quiet_ns > KEPT_AFTER_EXIT &&
                       kill(target->pid, 0) < 0 && errno == ESRCH;
        if (is_gone && !vec_push(&ended, target->pid))
            break;
        if (!is_gone && !target->is_given_up && quiet_ns <= memory_ns)
            urgency = MAX(urgency, target->runtime->snap ? READ_AT_ONCE : READ_SOON);
    }
    vec_each (pid, &ended)
        set_target(runtimes, *pid, NULL);
    return urgency;
}

struct guide_context {
    struct target *target;
    struct visit visit;
};

/* It is settled at the first sample in generated code, so that one function has one name. */
static void look_for_names(struct target *target, const struct space *space, uint64_t ip) {
    if (!target->has_looked_for_names)
        target->has_own_names = binary_lists_code(space_find(space, ip)->binary);
    target->has_looked_for_names = true;
}

static enum guidance step(void *argument, struct unwind_frame *frame, struct unwind_frame *caller) {
    struct guide_context *context = argument;
    struct target *target = context->target;
    struct visit *visit = &context->visit;
    uint64_t ip = frame->ip;
    enum code_kind kind = visit_code_kind(visit, ip);
    if (kind != CODE_GENERATED && kind != CODE_OWN)
        return GUIDE_PASS;
    if (kind == CODE_GENERATED)
        look_for_names(target, visit->space, ip);
    visit->has_own_names = target->has_own_names;
    enum guidance guidance = target->runtime->step(target->state, visit, frame, caller);
    if (target->has_own_names)
        frame->ip = ip;
    return guidance;
}

static bool merge(struct runtimes *runtimes, struct guide_context *context,
                  const struct snapshot *snapshot, struct unwind_result *result) {
    frame_list *frames = &runtimes->frames;
    frames->count = 0;
    if (!vec_reserve(frames, result->count + (snapshot ? snapshot->count : 0) + 1))
        return false;
    const struct target *target = context->target;
    target->runtime->merge(context->target->state, &context->visit, snapshot, result, frames);
    /* A record has room for no more, with a marker for each. */
    if (frames->count > UNWIND_MAX_FRAMES)
        result->state = PERCH_STACK_CUT_BY_DEPTH;
    result->frames = frames->items;
    result->count = MIN(frames->count, UNWIND_MAX_FRAMES);
    return true;
}

/* A process may change its user, or leave the descendants of ours. */
static bool gives_up(struct runtimes *runtimes, const struct guide_context *context) {
    struct target *target = context->target;
    bool is_refused = runtimes->memory->last_error == -EPERM;
    target->is_given_up = is_refused || context->visit.is_unknown_version;
    if (target->is_given_up)
        (is_refused ? note_refusal : note_version)(runtimes, target->runtime, target->pid);
    return target->is_given_up;
}

bool runtimes_reads(struct runtimes *runtimes, int32_t pid) {
    const struct target *target = find_target(runtimes, pid);
    return target && !target->is_given_up;
}

bool runtimes_unwind(struct runtimes *runtimes, struct unwinder *unwinder,
                     const perch_record *record, const struct unwind_input *input,
                     struct unwind_result *result) {
    struct target *target = find_target(runtimes, record->pid);
    if (!target || target->is_given_up)
        return unwind(unwinder, input, result);
    struct guide_context context = {target,
                                    {runtimes->memory, runtimes->names, input->sample,
                                     .space = input->space, .library_hash = target->library_hash}};
    /* The sampled thread may have ended by now, and so may the first. */
    runtimes->memory->pid = target->has_exited ? record->tid : record->pid;
    runtimes->memory->last_error = 0;
    struct unwind_input guided = *input;
    guided.guide = &(struct unwind_guide){&context, step};
    if (!unwind(unwinder, &guided, result))
        return false;
    bool is_wait = record->event && is_off_cpu_event(record->event);
    const struct snapshot *snapshot = snapshots_find(runtimes, record->tid, is_wait);
    if (target->runtime->snap && !snapshot) /* to learn whether the reader was refused */
        memory_word(runtimes->memory, visit_register(&context.visit, REGISTER_SP));
    if (gives_up(runtimes, &context) || !target->runtime->merge || !result->count)
        return true;
    return merge(runtimes, &context, snapshot, result);
}

bool runtimes_unwind_sleeper(struct runtimes *runtimes, struct unwinder *unwinder, int32_t pid,
                             int32_t tid, const struct unwind_input *input,
                             struct unwind_result *result) {
    vec_each (mapping, &input->space->mappings)
        runtimes_offer(runtimes, pid, mapping, &(enum language){0});
    perch_record_sample sample = *input->sample;
    perch_record record = {PERF_RECORD_SAMPLE, .pid = pid, .tid = tid, .sample = &sample};
    if (find_target(runtimes, pid)) {
        runtimes_snap(runtimes, runtimes->memory, &record, UINT64_MAX);
        snapshots_claim(runtimes, &record, false);
        memory_renew(runtimes->memory);
    }
    return runtimes_unwind(runtimes, unwinder, &record, input, result);
}
