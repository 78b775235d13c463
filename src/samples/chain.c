#include "samples/chain.h"

#include "records/event.h"

enum { DEFAULT_MAX_STACK = 127 }; /* the kernel's, when the attr names none */

static bool starts_user_part(uint64_t entry) {
    return entry == (uint64_t)PERF_CONTEXT_USER || entry == CONTEXT_USER_DEFERRED;
}

static uint64_t flags_of_marker(uint64_t marker) {
    if (marker == (uint64_t)PERF_CONTEXT_KERNEL)
        return CALL_KERNEL;
    return starts_user_part(marker) ? 0 : CALL_FOREIGN;
}

/* The interrupt of an event that counts user code may come when the CPU is in the kernel already,
 * and some PMUs then still say "user". No 64-bit process has code up there, but for x86's
 * vsyscalls. */
static bool has_skidded(const perch_record *record) {
    const uint64_t kernel_start = UINT64_C(0xffff) << 48, vsyscalls = UINT64_C(0xffffffffff600000);
    return record->sample->ip >= kernel_start && record->sample->ip < vsyscalls &&
           !is_managed_ip(record->sample->ip);
}

static uint64_t flags_of_record(const perch_record *record) {
    switch (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) {
    case PERF_RECORD_MISC_KERNEL:
        return CALL_KERNEL;
    case PERF_RECORD_MISC_USER:
        return has_skidded(record) ? CALL_KERNEL : 0;
    case PERF_RECORD_MISC_CPUMODE_UNKNOWN:
        return 0;
    default:
        return CALL_FOREIGN;
    }
}

static void start_chain(struct chain *chain, const perch_record *record) {
    chain->calls.count = chain->unwound.count = 0;
    chain->state = perch_record_stack_state(record);
    chain->drops_user_part = false;
}

bool chain_of_leaf(struct chain *chain, const perch_record *record) {
    start_chain(chain, record);
    return vec_push(&chain->calls, (struct call){record->sample->ip, flags_of_record(record)});
}

/* How many of the stored entries still count. */
static size_t kept_entries(const struct chain *chain, const perch_record_sample *sample) {
    size_t count = chain->drops_user_part ? 0 : sample->chain_count;
    while (count < sample->chain_count && !starts_user_part(sample->chain[count]))
        count++;
    return count;
}

static void add_stored(struct chain *chain, const perch_record *record) {
    const uint64_t *entries = record->sample->chain;
    size_t count = kept_entries(chain, record->sample);
    struct call *next = chain->calls.items;
    uint64_t flags = flags_of_record(record);
    for (size_t i = 0; i < count; i++) {
        if (!is_context_marker(entries[i])) {
            *next++ = (struct call){entries[i], flags};
            flags |= CALL_RETURN;
        } else if (entries[i] == CONTEXT_USER_DEFERRED) {
            break; /* what follows is the cookie of a chain that never came */
        } else if (flags_of_marker(entries[i]) != (flags & ~CALL_RETURN) ||
                   chain->state != PERCH_STACK_UNCHECKED) {
            /* Only in our own chains does a repeated marker mean an interrupted frame. */
            flags = flags_of_marker(entries[i]);
        }
    }
    chain->calls.count = (size_t)(next - chain->calls.items);
}

static void add_unwound(struct chain *chain) {
    for (size_t i = 0; i < chain->unwound.count; i++) {
        const struct unwind_frame *frame = &chain->unwound.frames[i];
        chain->calls.items[chain->calls.count++] =
            (struct call){frame->ip, frame->is_exact ? 0 : CALL_RETURN};
    }
}

/* The branches of a kernel thread are stale, and its chain has no user part. */
static bool has_call_stack_in_branches(const perch_record *record) {
    const struct attr *attr = &record->event->attr;
    const perch_record_sample *sample = record->sample;
    if (!(attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) || !sample->branch_count)
        return false;
    for (size_t i = 0; i < sample->chain_count; i++)
        if (starts_user_part(sample->chain[i]))
            return true;
    return !sample->chain_count || attr->flags & ATTR_EXCLUDE_CALLCHAIN_USER;
}

/* In call-stack mode the CPU keeps the calls that have not returned, innermost first. They take the
 * place of the chain's user part, but for its first address, which is where the thread is. */
static void add_branches(struct chain *chain, const perch_record_sample *sample) {
    enum { USUAL_BRANCH_DEPTH = 32 };
    struct call *calls = chain->calls.items;
    size_t count = 0, i = 0;
    while (count < chain->calls.count && calls[count].flags & (CALL_KERNEL | CALL_FOREIGN))
        count++;
    if (count == chain->calls.count)
        calls[count] = (struct call){sample->branches[0].to};
    for (count++; i < sample->branch_count && sample->branches[i].from; i++)
        calls[count++] = (struct call){sample->branches[i].from};
    chain->calls.count = count;
    chain->has_used_branches = true;
    if (i >= (chain->branch_depth ? chain->branch_depth : USUAL_BRANCH_DEPTH))
        chain->state = PERCH_STACK_CUT_BY_DEPTH;
}

uint64_t chain_ip(const struct chain *chain, const perch_record *record) {
    bool is_managed = chain->unwound.count && is_managed_ip(chain->unwound.frames[0].ip);
    return is_managed && !flags_of_record(record) ? chain->unwound.frames[0].ip
                                                  : record->sample->ip;
}

/* Self time belongs to the sampled ip. A chain starts elsewhere when a precise event corrected the
 * ip for skid, or when the kernel's part was left out. */
static void put_ip_first(struct chain *chain, const perch_record *record) {
    struct call leaf = {chain_ip(chain, record), flags_of_record(record)},
                *calls = chain->calls.items;
    if (chain->calls.count && !leaf.ip)
        return;
    if (!chain->calls.count || (calls[0].flags != leaf.flags && calls[0].ip != leaf.ip))
        memmove(calls + 1, calls, chain->calls.count++ * sizeof *calls);
    calls[0] = leaf;
}

static bool unwind_user_part(struct chain *chain, const perch_record *record, struct thread *thread,
                             struct unwinder *unwinder) {
    struct process *process = thread->process;
    struct unwind_input input = {&process->maps->space, record->sample,       record->big_endian,
                                 thread->serial,        .time = record->time, chain->draft};
    if (chain->runtimes
            ? !runtimes_unwind(chain->runtimes, unwinder, record, &input, &chain->unwound)
            : !unwind(unwinder, &input, &chain->unwound))
        return false;
    if (!chain->unwound.count)
        return true;
    chain->drops_user_part = true;
    chain->state = chain->unwound.state;

    /* Halfway through exec the old program is gone and the new one has not begun. */
    process->in_exec = process->in_exec && flags_of_record(record) == CALL_KERNEL &&
                       !space_find(input.space, chain->unwound.frames[0].ip);
    if (process->in_exec) {
        chain->unwound.count = 0;
        chain->state = PERCH_STACK_COMPLETE;
    }
    return true;
}

/* What can be told about a chain that nobody has marked. */
static perch_stack_state judge(const struct chain *chain, const perch_record *record) {
    const struct attr *attr = &record->event->attr;
    const perch_record_sample *sample = record->sample;
    bool was_unwound_elsewhere = sample->fields & PERF_SAMPLE_STACK_USER;
    size_t limit = attr->sample_max_stack ? attr->sample_max_stack : DEFAULT_MAX_STACK;
    if (chain->calls.count == limit && !was_unwound_elsewhere)
        return PERCH_STACK_CUT_BY_DEPTH;
    bool has_no_user_side = sample->fields & PERF_SAMPLE_REGS_USER && !sample->user_registers.abi &&
                            chain->calls.count && vec_last(&chain->calls)->flags & CALL_KERNEL;
    return has_no_user_side ? PERCH_STACK_COMPLETE : PERCH_STACK_UNCHECKED;
}

bool chain_of_sample(struct chain *chain, const perch_record *record, struct thread *thread,
                     struct unwinder *unwinder) {
    const perch_record_sample *sample = record->sample;
    start_chain(chain, record);
    if (needs_unwinding(record) && !unwind_user_part(chain, record, thread, unwinder))
        return false;
    if (!vec_reserve(&chain->calls,
                     sample->chain_count + chain->unwound.count + sample->branch_count + 2))
        return false;
    add_stored(chain, record);
    add_unwound(chain);
    if (chain->state == PERCH_STACK_UNCHECKED && !chain->unwound.count &&
        has_call_stack_in_branches(record))
        add_branches(chain, sample);
    if (chain->state == PERCH_STACK_UNCHECKED)
        chain->state = judge(chain, record);
    put_ip_first(chain, record);
    return true;
}

bool chain_store(struct chain *chain, const perch_record *record) {
    size_t kept = kept_entries(chain, record->sample);
    chain->stored.count = 0;
    if (!vec_append(&chain->stored, record->sample->chain, kept) ||
        !vec_reserve(&chain->stored, kept + 2 * chain->unwound.count))
        return false;
    for (size_t i = 0; i < chain->unwound.count; i++) {
        if (i == 0 || chain->unwound.frames[i].is_exact)
            chain->stored.items[chain->stored.count++] = (uint64_t)PERF_CONTEXT_USER;
        chain->stored.items[chain->stored.count++] = chain->unwound.frames[i].ip;
    }
    return true;
}

static bool has_runtime(const struct space *space) {
    for (enum language language = 0; language < LANGUAGE_COUNT; language++)
        if (space_find(space, managed_start(language)))
            return true;
    return false;
}

bool chain_of_sleeper(struct chain *chain, const perch_record *record, struct thread *thread,
                      struct unwinder *unwinder, bool lies_still) {
    struct unwind_input input = {&thread->process->maps->space, record->sample, HOST_BIG_ENDIAN,
                                 thread->serial};
    start_chain(chain, record);
    if (lies_still && chain->runtimes && has_runtime(input.space)
            ? !runtimes_unwind_sleeper(chain->runtimes, unwinder, record->pid, record->tid, &input,
                                       &chain->unwound)
            : !unwind(unwinder, &input, &chain->unwound))
        return false;
    chain->state = chain->unwound.state;
    return chain_store(chain, record);
}

void chain_free(struct chain *chain) {
    vec_free(&chain->calls);
    vec_free(&chain->stored);
}
