/* Who ended a wait, from the tracepoint sched:sched_waking.
 *
 * Each hit that ends a thread's sleep becomes a sample of the waker, whose weight is the tid of the
 * thread that it woke. Its `misc` has a wake_context. */
#pragma once

#include <perch/tracepoint.h>

#include "analysis/waits.h"

#define WAKER_EVENT "offcpu-waker"

bool is_waker_event(const perch_event *event);

enum wake_context { WOKEN_BY_TASK, WOKEN_IN_INTERRUPT, WOKEN_IN_SOFT_INTERRUPT };

/* Zeroed, it knows no format. */
struct wakeups {
    const perch_field *woken, *running, *flags;
    /* A tracepoint's fields have the kernel's own tids, and records those of our namespace. */
    bool is_in_namespace;
    struct map our_tids, kernel_tids; /* each by the other */
    struct owned_record lent;
};

/* The format outlives `wakeups`. */
void wakeups_use_format(struct wakeups *wakeups, const perch_format *format);
void wakeups_free(struct wakeups *wakeups);

/* Learns from the field common_pid of a hit. Returns false when memory runs out. */
bool wakeups_learn_tid(struct wakeups *wakeups, const perch_record *record, uint64_t kernel_tid);
void wakeups_forget_tid(struct wakeups *wakeups, int32_t tid);

/* Both give 0 if it is not known. */
int32_t wakeups_woken_tid(const struct wakeups *wakeups, const perch_record *record);
int32_t wakeups_our_tid(const struct wakeups *wakeups, uint64_t kernel_tid);

/* Lends the waker's sample, or gives NULL if the hit ends no sleep. Returns false when memory runs
 * out. */
bool wakeups_apply(struct wakeups *wakeups, struct waits *waits, const perch_record *record,
                   perch_record **waker);

/* Leaves a sample only the kernel's part of its stack. */
void drop_user_stack(perch_record_sample *sample);

/* 0 if the field is NULL, or not in the sample. */
uint64_t field_number(const perch_field *field, const perch_record *record);
