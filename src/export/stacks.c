/* JSON Lines for databases: one row for each distinct stack, thread name and event of a recording.
 * docs/fleet.md has the schema. */
#include "base/error.h"
#include "export/formats.h"
#include "profile/tree.h"

enum { SCHEMA_VERSION = 1 };

struct exporter {
    const struct profile *profile;
    struct call_tree tree;
    TABLE(struct profile_context) contexts; /* without their cgroups */
    TABLE(struct profile_row) rows;
    VEC(const char *) labels;
};

static void exporter_free(struct exporter *exporter) {
    tree_free(&exporter->tree);
    table_free(&exporter->contexts);
    table_free(&exporter->rows);
    vec_free(&exporter->labels);
}

static bool sum_rows(struct exporter *exporter) {
    vec_each (row, &exporter->profile->rows) {
        struct context_key context = *profile_context_of(exporter->profile, row);
        context.cgroup = NULL;
        struct row_key key = {exporter->tree.row_nodes.items[row - exporter->profile->rows.items],
                              table_intern(&exporter->contexts, &context)};
        uint32_t id = key.context == NO_ID ? NO_ID : table_intern(&exporter->rows, &key);
        if (id == NO_ID)
            return false;
        exporter->rows.items[id].samples += row->samples;
        exporter->rows.items[id].weight += row->weight;
    }
    return true;
}

static void write_origin(const struct profile_origin *origin, struct json *json) {
    json_string(json, "recording", origin->path);
    json_string(json, "host", origin->hostname);
    json_begin_object(json, "labels");
    vec_each (label, &origin->labels)
        json_string(json, label->key, label->value);
    json_end_object(json);
    if (origin->has_wall_clock) {
        json_signed(json, "start_ns",
                    (int64_t)(origin->first_time + (uint64_t)origin->wall_clock_offset));
        json_signed(json, "end_ns",
                    (int64_t)(origin->last_time + (uint64_t)origin->wall_clock_offset));
    }
}

static bool write_row(struct exporter *exporter, const struct profile_row *row, struct json *json) {
    for (uint32_t id = row->key.node; id != TREE_ROOT;
         id = exporter->tree.nodes.items[id].key.parent)
        if (!vec_push(&exporter->labels, tree_name(&exporter->tree, id)))
            return false;
    const struct context_key *context = &exporter->contexts.items[row->key.context].key;
    const struct profile_event *event = &exporter->profile->events.items[context->event];
    json_begin_object(json, NULL);
    json_unsigned(json, "schema", SCHEMA_VERSION);
    write_origin(&exporter->profile->origins.items[context->origin], json);
    json_string(json, "event", event->name);
    json_string(json, "unit", event->unit);
    json_string(json, "comm", context->comm);
    json_begin_array(json, "stack");
    while (exporter->labels.count)
        json_string(json, NULL, exporter->labels.items[--exporter->labels.count]);
    json_end_array(json);
    json_unsigned(json, "samples", row->samples);
    json_unsigned(json, "weight", row->weight);
    json_end_object(json);
    json_end_line(json);
    return true;
}

int export_stacks(const perch_input *input, const perch_export_options *options, struct out *out,
                  perch_error *error) {
    (void)options;
    AUTO_PROFILE struct profile profile = {0};
    int status = profile_load(input, PROFILE_ALL_EVENTS, &profile, error);
    if (status < 0)
        return status;
    CLEANUP(exporter_free) struct exporter exporter = {&profile, {&profile}};
    struct json json = {out};
    bool ok = tree_build(&exporter.tree) && sum_rows(&exporter);
    vec_each (row, &exporter.rows)
        ok = ok && write_row(&exporter, row, &json);
    return ok ? 0 : fail_memory(error);
}
