#include "export/page/cells.h"

#include "base/text.h"
#include "export/packed.h"

enum { MOST_SLOTS = 10000 }; /* more than any screen has pixels */

static const struct context_key *context_of(const struct profile *profile,
                                            const struct profile_tick *tick) {
    return profile_context_of(profile, &profile->rows.items[tick->row]);
}

/* A wait is recorded when it ends, and covers the time before. Any other sample is a moment. */
static uint64_t length_of(const struct profile *profile, const struct profile_tick *tick) {
    const struct context_key *context = context_of(profile, tick);
    bool is_time = text_equal(profile->events.items[context->event].unit, "nanoseconds");
    return is_time && is_waiting(context) ? MIN(tick->weight, tick->time) : 0;
}

/* Each recording has its own clock, so they are all laid out from their starts. */
static bool find_slots(struct cells *cells, const struct profile *profile) {
    vec_each (origin, &profile->origins)
        if (!vec_push(&cells->starts, origin->first_time))
            return false;
    vec_each (tick, &profile->timeline) {
        uint64_t *start = &cells->starts.items[context_of(profile, tick)->origin];
        *start = MIN(*start, tick->time - length_of(profile, tick));
    }
    uint64_t duration = 0;
    for (size_t i = 0; i < profile->origins.count; i++)
        duration = MAX(duration, profile->origins.items[i].last_time - cells->starts.items[i]);
    cells->slot_time = duration / MOST_SLOTS + 1;
    cells->slot_count = duration ? duration / cells->slot_time + 1 : 0;
    return true;
}

static bool add_tick(struct cells *cells, const struct profile *profile,
                     const struct profile_tick *tick) {
    uint64_t length = length_of(profile, tick), slot_time = cells->slot_time;
    uint64_t end = tick->time - cells->starts.items[context_of(profile, tick)->origin];
    uint64_t first = (end - length) / slot_time, last = length ? (end - 1) / slot_time : first;
    struct cell_key key = {(uint32_t)last, tick->row, (uint32_t)(last - first + 1)};
    uint32_t id = table_intern(&cells->table, &key);
    if (id == NO_ID)
        return false;
    struct cell *cell = &cells->table.items[id];
    cell->samples++;
    cell->weight += tick->weight;
    cell->head += first < last ? slot_time - (end - length) % slot_time : 0;
    return true;
}

bool cells_gather(struct cells *cells, const struct profile *profile) {
    if (!find_slots(cells, profile))
        return false;
    vec_each (tick, &profile->timeline)
        if (cells->slot_count && !add_tick(cells, profile, tick))
            return false;
    return true;
}

void cells_free(struct cells *cells) {
    table_free(&cells->table);
    vec_free(&cells->starts);
}

void cells_write(const struct cells *cells, struct json *json) {
    if (!cells->table.count)
        return;
    json_begin_object(json, "cells");
    json_unsigned(json, "slot_time", cells->slot_time);
    json_unsigned(json, "slot_count", cells->slot_count);
    if (cells->starts.count == 1) {
        /* As text, because a script's numbers have too few digits. */
        json_key(json, "start");
        out_char(json->out, '"');
        out_decimal(json->out, cells->starts.items[0]);
        out_char(json->out, '"');
    }
    PACK_COLUMN(json, "slot", &cells->table, item->key.slot);
    PACK_COLUMN(json, "span", &cells->table, item->key.span);
    PACK_COLUMN(json, "head", &cells->table, item->head);
    PACK_COLUMN(json, "row", &cells->table, item->key.row);
    PACK_COLUMN(json, "samples", &cells->table, item->samples);
    PACK_COLUMN(json, "weight", &cells->table, item->weight);
    json_end_object(json);
}
