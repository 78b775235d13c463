#include "capture/rebase.h"

static size_t count_values(const perch_record *record) {
    return record->type == PERF_RECORD_SAMPLE ? record->sample->value_count : 0;
}

/* NULL when memory runs out. */
static struct total *update_total(struct rebase *rebase, const perch_record *record,
                                  const perch_read_value *read) {
    bool is_by_thread = record->event->attr.flags & ATTR_INHERIT;
    struct total_key key = {read->id, is_by_thread ? (uint32_t)record->tid : 0};
    uint32_t id = table_intern(&rebase->totals, &key);
    if (id == NO_ID)
        return NULL;
    struct total *total = &rebase->totals.items[id];
    if (read->value < total->last)
        total->base = 0; /* a new thread has an old tid */
    total->last = read->value;
    return total;
}

bool rebase_skip(struct rebase *rebase, const perch_record *record) {
    for (size_t i = 0; i < count_values(record); i++) {
        struct total *total = update_total(rebase, record, &record->sample->values[i]);
        if (!total)
            return false;
        total->base = total->last;
    }
    return true;
}

const perch_record *rebase_apply(struct rebase *rebase, const perch_record *record) {
    if (!count_values(record))
        return record;
    rebase->values.count = 0;
    if (!vec_append(&rebase->values, record->sample->values, record->sample->value_count))
        return NULL;
    vec_each (read, &rebase->values) {
        const struct total *total = update_total(rebase, record, read);
        if (!total)
            return NULL;
        read->value -= total->base;
    }
    rebase->sample = *record->sample;
    rebase->sample.values = rebase->values.items;
    rebase->record = *record;
    rebase->record.sample = &rebase->sample;
    return &rebase->record;
}

bool rebase_restart(struct rebase *to, const struct rebase *from, const struct machine *machine) {
    struct rebase fresh = {0};
    vec_each (total, &from->totals) {
        const struct thread *thread = machine_find_thread(machine, (int32_t)total->key.tid);
        if (total->key.tid && (!thread || thread->has_exited))
            continue;
        uint32_t id = table_intern(&fresh.totals, &total->key);
        if (id == NO_ID) {
            rebase_free(&fresh);
            return false;
        }
        fresh.totals.items[id] = (struct total){total->key, total->last, total->last};
    }
    rebase_free(to);
    *to = fresh;
    return true;
}

void rebase_free(struct rebase *rebase) {
    table_free(&rebase->totals);
    vec_free(&rebase->values);
}
