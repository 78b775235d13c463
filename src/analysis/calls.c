/* From samples to hits, which are paired a batch at a time. */
#include "analysis/calls.h"

#include <perch/header.h>
#include <perch/sample_fields.h>

#include "analysis/pairing.h"
#include "records/event.h"
#include "tracepoint/field.h"

enum { BATCH_COUNT = 65536, PREFETCH_DISTANCE = 1024 };

void calls_free(struct calls *calls) {
    errand_wait(&calls->errand);
    pairing_free(calls);
    vec_free(&calls->events);
    vec_free(&calls->waiting);
    vec_free(&calls->handed_over);
    gaps_free(&calls->gaps);
}

static void *pair_handed_over(void *argument) {
    struct calls *calls = argument;
    calls->has_failed |=
        !pairing_add_hits(calls, calls->handed_over.items, calls->handed_over.count);
    return NULL;
}

/* Afterwards all hits are paired, and all of `calls` is this thread's. */
static bool catch_up(struct calls *calls) {
    errand_wait(&calls->errand);
    size_t count = calls->waiting.count;
    calls->waiting.count = 0;
    return !calls->has_failed && pairing_add_hits(calls, calls->waiting.items, count);
}

static bool hand_over(struct calls *calls) {
    if (threads_wanted(calls->jobs) == 1)
        return catch_up(calls);
    errand_wait(&calls->errand);
    if (calls->has_failed)
        return false;
    hit_list emptied = calls->handed_over;
    calls->handed_over = calls->waiting;
    calls->waiting = emptied;
    calls->waiting.count = 0;
    errand_start(&calls->errand, pair_handed_over, calls);
    return true;
}

static NEVER_INLINE const struct known_event *add_event(struct calls *calls,
                                                        const perch_event *event) {
    const char *arch = perch_header_text(calls->header, PERCH_FEATURE_ARCH);
    if (!catch_up(calls) ||
        (arch && !(calls->arch = pool_intern(&calls->names, arch, strlen(arch)))))
        return NULL;
    while (calls->events.count <= event->index)
        if (!vec_push(&calls->events, (struct known_event){0}))
            return NULL;
    struct known_event *known = &calls->events.items[event->index];
    *known = (struct known_event){true, call_event_of(calls->header, event)};
    if (known->is.role >= ROLE_ENTRY)
        known->callee = pairing_callee(calls, known->is.name, &known->is.binary);
    return known->callee == NO_ID ? NULL : known;
}

/* NULL when memory runs out. */
static inline const struct known_event *find_event(struct calls *calls, const perch_event *event) {
    return event->index < calls->events.count && calls->events.items[event->index].is_known
               ? &calls->events.items[event->index]
               : add_event(calls, event);
}

bool calls_role(struct calls *calls, const perch_event *event, enum call_role *role) {
    const struct known_event *known = find_event(calls, event);
    *role = known ? known->is.role : ROLE_NONE;
    return known;
}

static ALWAYS_INLINE bool read_field(const perch_record *record, const perch_field *field,
                                     uint64_t *number) {
    const perch_record_sample *sample = record->sample;
    return field &&
           field_read_number((const struct field *)field, sample->raw, sample->raw_size, number);
}

static NEVER_INLINE bool read_sp(const struct calls *calls, const perch_record *record,
                                 const struct call_event *event, uint64_t *sp) {
    if (event->sp || !calls->arch)
        return read_field(record, event->sp, sp);
    return perch_register_value(&record->sample->user_registers, calls->arch, "sp", sp, NULL) == 0;
}

static bool add_sample(struct calls *calls, const perch_record *record, bool is_wanted,
                       uint32_t tag) {
    const struct known_event *known = find_event(calls, record->event);
    if (!known || !vec_reserve(&calls->waiting, calls->waiting.count + 1))
        return false;
    const struct call_event *event = &known->is;
    struct hit *hit = &calls->waiting.items[calls->waiting.count];
    __builtin_prefetch((const char *)hit + PREFETCH_DISTANCE, 1); /* another CPU has read it last */
    *hit = (struct hit){.time = record->time,
                        .pid = record->pid,
                        .tid = record->tid,
                        .tag = tag,
                        .event = (uint32_t)record->event->index,
                        .role = event->role,
                        .is_wanted = is_wanted};
    if (event->role < ROLE_ENTRY && !read_field(record, event->number, &hit->number))
        return true;
    hit->has_sp = event->has_sp && read_sp(calls, record, event, &hit->sp);
    hit->has_result = read_field(record, event->result, &hit->result);
    calls->has_unwanted |= !is_wanted;
    return ++calls->waiting.count < BATCH_COUNT || hand_over(calls);
}

bool calls_add(struct calls *calls, const perch_record *record, bool is_wanted, uint32_t tag) {
    if (!record->body)
        return true;
    if (!gaps_add(&calls->gaps, record))
        return false;
    if (record->type == PERF_RECORD_SAMPLE)
        return !record->event || add_sample(calls, record, is_wanted, tag);
    return !pairing_needs(record) || (catch_up(calls) && pairing_add_record(calls, record));
}

bool calls_finish(struct calls *calls) {
    if (!catch_up(calls) || !gaps_finish(&calls->gaps))
        return false;
    if (!calls->gaps.all.count && !calls->has_unwanted)
        return true;
    size_t kept = 0;
    vec_each (call, &calls->all) {
        if (call->outcome == CALL_WHOLE && gaps_touch(&calls->gaps, call->start, call->end))
            call->outcome = CALL_IN_DOUBT;
        if (call->is_wanted && call != &calls->all.items[kept++])
            calls->all.items[kept - 1] = *call;
    }
    calls->all.count = kept;
    return true;
}
