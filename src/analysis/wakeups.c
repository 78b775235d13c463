#include "analysis/wakeups.h"

#include "base/text.h"
#include "records/codec.h"

/* In the field common_flags. */
enum { IN_HARD_IRQ = 0x08, IN_SOFT_IRQ = 0x10, IN_NMI = 0x40 };

bool is_waker_event(const perch_event *event) {
    return event->attr.type == PERF_TYPE_SOFTWARE && event->name[0] == WAKER_EVENT[0] &&
           text_equal(event->name, WAKER_EVENT);
}

void wakeups_use_format(struct wakeups *wakeups, const perch_format *format) {
    wakeups->woken = perch_format_find_field(format, "pid");
    wakeups->running = perch_format_find_field(format, "common_pid");
    wakeups->flags = perch_format_find_field(format, "common_flags");
}

void wakeups_free(struct wakeups *wakeups) {
    map_free(&wakeups->our_tids);
    map_free(&wakeups->kernel_tids);
}

uint64_t field_number(const perch_field *field, const perch_record *record) {
    perch_field_value value;
    return perch_field_read(field, record->sample->raw, record->sample->raw_size, &value)
               ? value.number
               : 0;
}

bool wakeups_learn_tid(struct wakeups *wakeups, const perch_record *record, uint64_t kernel_tid) {
    /* A thread that exits gives up its number before it last runs. */
    if (record->tid < 0 || !kernel_tid || kernel_tid == (uint64_t)record->tid)
        return true;
    wakeups->is_in_namespace = true;
    return !record->tid || (map_put(&wakeups->our_tids, kernel_tid, (uint32_t)record->tid) &&
                            map_put(&wakeups->kernel_tids, (uint32_t)record->tid, kernel_tid));
}

void wakeups_forget_tid(struct wakeups *wakeups, int32_t tid) {
    map_remove(&wakeups->our_tids, map_get(&wakeups->kernel_tids, (uint32_t)tid));
    map_remove(&wakeups->kernel_tids, (uint32_t)tid);
}

int32_t wakeups_our_tid(const struct wakeups *wakeups, uint64_t kernel_tid) {
    return (int32_t)(wakeups->is_in_namespace ? map_get(&wakeups->our_tids, kernel_tid)
                                              : kernel_tid);
}

int32_t wakeups_woken_tid(const struct wakeups *wakeups, const perch_record *record) {
    return wakeups_our_tid(wakeups, field_number(wakeups->woken, record));
}

void drop_user_stack(perch_record_sample *sample) {
    sample_drop_dump(sample);
    size_t count = 0;
    while (count < sample->chain_count && sample->chain[count] != (uint64_t)PERF_CONTEXT_USER &&
           sample->chain[count] != CONTEXT_USER_DEFERRED)
        count++;
    sample->chain_count = count;
}

static enum wake_context context_of(uint64_t flags) {
    if (flags & (IN_HARD_IRQ | IN_NMI))
        return WOKEN_IN_INTERRUPT;
    return flags & IN_SOFT_IRQ ? WOKEN_IN_SOFT_INTERRUPT : WOKEN_BY_TASK;
}

bool wakeups_apply(struct wakeups *wakeups, struct waits *waits, const perch_record *record,
                   perch_record **waker) {
    *waker = NULL;
    if (!wakeups_learn_tid(wakeups, record, field_number(wakeups->running, record)))
        return false;
    int32_t woken = wakeups_woken_tid(wakeups, record);
    if (!waits_wake(waits, woken, record->time))
        return true;
    enum wake_context context = context_of(field_number(wakeups->flags, record));
    *waker = record_borrow(&wakeups->lent, record);
    (*waker)->misc = misc_with_wait_note(record->misc, context);
    (*waker)->sample->weight = (uint32_t)woken;
    if (context == WOKEN_IN_INTERRUPT)
        drop_user_stack((*waker)->sample);
    return true;
}
