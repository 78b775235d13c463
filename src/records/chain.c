/* Reading a sample's call chain, and replacing its user part. */
#include <perch/sample_fields.h>

#include "base/error.h"
#include "records/codec.h"
#include "records/owned.h"

static perch_privilege privilege_after(uint64_t marker) {
    switch (marker) {
    case (uint64_t)PERF_CONTEXT_KERNEL:
        return PERCH_IN_KERNEL;
    case (uint64_t)PERF_CONTEXT_USER:
        return PERCH_IN_USER;
    case (uint64_t)PERF_CONTEXT_HV:
        return PERCH_IN_HYPERVISOR;
    case (uint64_t)PERF_CONTEXT_GUEST_KERNEL:
        return PERCH_IN_GUEST_KERNEL;
    case (uint64_t)PERF_CONTEXT_GUEST_USER:
        return PERCH_IN_GUEST_USER;
    default:
        return PERCH_IN_UNKNOWN;
    }
}

/* A marker that opens the chain belongs to the first server. Each later one moves to the next. */
static int32_t pid_of_frame(const perch_record *record, const perch_chain_frame *frame) {
    const perch_record_sample *sample = record->sample;
    size_t server = frame->markers - is_context_marker(sample->chain[0]);
    return server < sample->server_pid_count ? (int32_t)sample->server_pids[server] : record->pid;
}

bool perch_record_next_frame(const perch_record *record, perch_chain_frame *frame) {
    if (record->type != PERF_RECORD_SAMPLE)
        return false;
    const perch_record_sample *sample = record->sample;
    if (frame->next == 0)
        frame->privilege = perch_record_privilege(record);
    frame->follows_break = false;
    while (frame->next < sample->chain_count) {
        uint64_t entry = sample->chain[frame->next++];
        if (entry == CONTEXT_USER_DEFERRED) {
            frame->next++; /* over the cookie */
        } else if (is_context_marker(entry)) {
            frame->follows_break = frame->markers++ && frame->privilege == privilege_after(entry);
            frame->privilege = privilege_after(entry);
        } else {
            frame->ip = entry;
            frame->pid = pid_of_frame(record, frame);
            return true;
        }
    }
    return false;
}

perch_stack_state perch_record_stack_state(const perch_record *record) {
    unsigned mark = (record->misc & MISC_STACK_STATE_MASK) >> MISC_STACK_STATE_SHIFT;
    if (record->type != PERF_RECORD_SAMPLE)
        return PERCH_STACK_UNCHECKED;
    return mark <= PERCH_STACK_SCANNED ? mark : PERCH_STACK_CUT;
}

bool record_set_user_chain(struct owned_record *owned, size_t kept, const uint64_t *ips,
                           size_t count) {
    perch_record_sample *sample = owned->record.sample;
    uint64_t *chain = arena_new(&owned->arena, uint64_t, kept + 1 + count);
    if (!chain)
        return false;
    if (kept)
        memcpy(chain, sample->chain, kept * sizeof *chain);
    chain[kept] = (uint64_t)PERF_CONTEXT_USER;
    if (count)
        memcpy(chain + kept + 1, ips, count * sizeof *chain);
    sample->chain = chain;
    sample->chain_count = count ? kept + 1 + count : kept;
    return true;
}

static size_t count_before_user_part(const perch_record_sample *sample) {
    size_t count = 0;
    while (count < sample->chain_count && sample->chain[count] != (uint64_t)PERF_CONTEXT_USER &&
           sample->chain[count] != CONTEXT_USER_DEFERRED)
        count++;
    return count;
}

int perch_record_replace_stack(perch_record *record, const uint64_t *ips, size_t count,
                               perch_stack_state state, bool keep_kernel_frames,
                               perch_error *error) {
    if (record->type != PERF_RECORD_SAMPLE ||
        !(record->event->attr.sample_type & PERF_SAMPLE_CALLCHAIN))
        return fail(error, PERCH_INVALID, "the record is not a sample with a call chain");
    perch_record_sample *sample = record->sample;
    size_t kept = keep_kernel_frames ? count_before_user_part(sample) : 0;
    if (!record_set_user_chain(owner_of(record), kept, ips, count))
        return fail_memory(error);
    record->misc = misc_with_stack_state(record->misc, state);
    sample_drop_dump(sample);
    return 0;
}
