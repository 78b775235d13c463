/* The viewer as one page. web/page/profile.js describes the data that is put into it. */
#include "base/error.h"
#include "base/escape.h"
#include "base/text.h"
#include "export/formats.h"
#include "export/picture.h"
#include "export/web.h"

enum {
    MOST_SLOTS = 10000, /* more than any screen has pixels */
    SHORTEST_SPAN = 25, /* slots; about a column of the timeline */
};

/* The samples of one row in one slot. They keep a page small however long the recording is. */
struct cell {
    struct cell_key {
        uint32_t slot, row;
        uint32_t span; /* how many slots they last, ending with this one */
    } key;
    uint64_t samples, weight;
};

struct cells {
    TABLE(struct cell) table;
    uint64_t slot_time, slot_count;
};

static void cells_free(struct cells *cells) {
    table_free(&cells->table);
}

/* A long wait is recorded when it ends, and covers the time before. */
static uint32_t span_of(const struct profile_event *event, uint64_t slots, uint64_t last_slot) {
    bool is_long = slots >= SHORTEST_SPAN && text_equal(event->unit, "nanoseconds");
    return is_long ? (uint32_t)MIN(slots, last_slot + 1) : 1;
}

/* Each recording has its own clock, so they are all laid out from their starts. */
static bool gather_cells(const struct profile *profile, struct cells *cells) {
    uint64_t duration = 0;
    vec_each (origin, &profile->origins)
        duration = MAX(duration, origin->last_time - origin->first_time);
    if (!duration)
        return true;
    cells->slot_time = duration / MOST_SLOTS + 1;
    cells->slot_count = duration / cells->slot_time + 1;
    vec_each (tick, &profile->timeline) {
        const struct context_key *context =
            profile_context_of(profile, &profile->rows.items[tick->row]);
        uint64_t time = tick->time - profile->origins.items[context->origin].first_time;
        struct cell_key key = {(uint32_t)(time / cells->slot_time), tick->row};
        key.span = span_of(&profile->events.items[context->event], tick->weight / cells->slot_time,
                           key.slot);
        uint32_t id = table_intern(&cells->table, &key);
        if (id == NO_ID)
            return false;
        cells->table.items[id].samples++;
        cells->table.items[id].weight += tick->weight;
    }
    return true;
}

/* Writes an array that holds `value` for each `item` of a table. */
#define WRITE_COLUMN(json, name, table, value)                                                     \
    do {                                                                                           \
        json_begin_array(json, name);                                                              \
        vec_each (item, table)                                                                     \
            json_unsigned(json, NULL, value);                                                      \
        json_end_array(json);                                                                      \
    } while (0)

static void write_cells(struct json *json, const struct cells *cells) {
    json_begin_object(json, "cells");
    json_unsigned(json, "slot_time", cells->slot_time);
    json_unsigned(json, "slot_count", cells->slot_count);
    WRITE_COLUMN(json, "slot", &cells->table, item->key.slot);
    WRITE_COLUMN(json, "span", &cells->table, item->key.span);
    WRITE_COLUMN(json, "row", &cells->table, item->key.row);
    WRITE_COLUMN(json, "samples", &cells->table, item->samples);
    WRITE_COLUMN(json, "weight", &cells->table, item->weight);
    json_end_object(json);
}

static void write_stacks(struct json *json, const struct profile *profile) {
    json_begin_object(json, "nodes");
    json_begin_array(json, "parent");
    vec_each (node, &profile->nodes)
        json_signed(json, NULL, node->key.parent == NO_ID ? -1 : (int64_t)node->key.parent);
    json_end_array(json);
    WRITE_COLUMN(json, "frame", &profile->nodes, item->key.frame);
    json_end_object(json);

    json_begin_object(json, "rows");
    WRITE_COLUMN(json, "node", &profile->rows, item->key.node);
    WRITE_COLUMN(json, "context", &profile->rows, item->key.context);
    WRITE_COLUMN(json, "samples", &profile->rows, item->samples);
    WRITE_COLUMN(json, "weight", &profile->rows, item->weight);
    json_end_object(json);
}

static void write_frames(struct json *json, const struct profile *profile) {
    static const char *const kinds[] = {
        [CODE_USER] = "user", [CODE_INLINE] = "inline",   [CODE_KERNEL] = "kernel",
        [CODE_JIT] = "jit",   [CODE_UNNAMED] = "unnamed", [CODE_MARK] = "mark",
    };
    json_begin_array(json, "frames");
    vec_each (frame, &profile->frames) {
        json_begin_object(json, NULL);
        json_string(json, "label", frame->key.label);
        json_string(json, "binary", frame->key.binary_name);
        json_string(json, "kind", kinds[code_kind_of(&frame->key)]);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_contexts(struct json *json, const struct profile *profile) {
    json_begin_array(json, "contexts");
    vec_each (context, &profile->contexts) {
        json_begin_object(json, NULL);
        json_string(json, "name", context->key.comm);
        json_signed(json, "tid", context->key.tid);
        json_unsigned(json, "event", context->key.event);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_events(struct json *json, const struct profile *profile) {
    json_begin_array(json, "events");
    vec_each (event, &profile->events)
        write_event_json(json, event);
    json_end_array(json);
}

static void write_origins(struct json *json, const struct profile *profile) {
    json_begin_array(json, "origins");
    vec_each (origin, &profile->origins) {
        json_begin_object(json, NULL);
        json_string(json, "path", path_name(origin->path));
        json_string(json, "host", origin->hostname);
        json_string(json, "command", origin->command_line);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_test(struct json *json, const struct noise_test *test) {
    enum { DECIMALS = 6 };
    json_begin_object(json, "comparison");
    json_begin_array(json, "grain");
    json_fixed(json, NULL, test->grain[OLD], DECIMALS);
    json_fixed(json, NULL, test->grain[NEW], DECIMALS);
    json_end_array(json);
    json_fixed(json, "false_alarm_rate", test->false_alarm_rate, DECIMALS);
    json_bool(json, "by_share", test->by_share);
    json_end_object(json);
}

static void write_data(struct json *json, const struct picture *picture,
                       const struct cells *cells) {
    const struct profile *profile = picture->profile;
    json_begin_object(json, NULL);
    json_string(json, "title", picture_title(picture));
    write_origins(json, profile);
    write_events(json, profile);
    write_contexts(json, profile);
    write_frames(json, profile);
    write_stacks(json, profile);
    if (cells->table.count)
        write_cells(json, cells);
    if (profile->quality.frames)
        quality_write_json(&profile->quality, json, "quality");
    if (picture->test)
        write_test(json, picture->test);
    json_end_object(json);
}

int picture_write_html(const struct picture *picture, struct out *out, perch_error *error) {
    CLEANUP(cells_free) struct cells cells = {0};
    if (!gather_cells(picture->profile, &cells))
        return fail_memory(error);
    out_text(out, "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                  "img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
                  "<link rel=\"icon\" href=\"data:,\">\n<title>");
    out_xml(out, picture_title(picture));
    out_format(out, " · perch</title>\n<style>\n%s</style>\n%s", web_page_style, web_page_body);
    out_text(out, "<script id=\"data\" type=\"application/json\">");
    write_data(&(struct json){out}, picture, &cells);
    out_format(out, "</script>\n<script type=\"module\">\n%s</script>\n</html>\n", web_page_script);
    return 0;
}

int export_html(const perch_input *input, const perch_export_options *options, struct out *out,
                perch_error *error) {
    unsigned detail = PROFILE_THREADS | PROFILE_TIMELINE | PROFILE_ALL_EVENTS;
    return picture_export(input, detail, options->title, picture_write_html, out, error);
}
