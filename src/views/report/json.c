/* A report's table as JSON. */
#include "export/picture.h"
#include "views/report/table.h"

static void write_events(const struct ranking *ranking, struct json *json) {
    json_begin_array(json, "events");
    for (uint32_t i = 0; i < ranking->profile->events.count; i++) {
        if (ranking->event != NO_ID && ranking->event != i && !ranking_has_counter(ranking, i))
            continue;
        write_event_json(json, &ranking->profile->events.items[i]);
    }
    json_end_array(json);
}

static void write_costs(const struct ranking *ranking, const struct entry *entry,
                        struct json *json) {
    const struct profile *profile = ranking->profile;
    json_unsigned(json, "samples", entry->samples);
    json_unsigned(json, "self", entry->self);
    json_fixed(json, "self_percent", percent_of_event(profile, entry->event, entry->self), 2);
    if (ranking->has_longest) {
        json_unsigned(json, "count", entry->samples);
        json_unsigned(json, "total_ns", entry->self);
        json_unsigned(json, "longest_ns", entry->longest);
    }
    if (ranking->has_totals) {
        json_unsigned(json, "children", entry->total);
        json_fixed(json, "children_percent", percent_of_event(profile, entry->event, entry->total),
                   2);
    }
    if (!ranking->counters.count)
        return;
    json_begin_object(json, "counters");
    for (uint32_t event = 0; event < profile->events.count; event++)
        if (ranking_has_counter(ranking, event))
            json_unsigned(json, profile->events.items[event].name,
                          ranking_counter(ranking, entry, event));
    json_end_object(json);
}

/* The tree is a flat list, because parsers refuse nesting as deep as a stack. */
static bool write_tree(struct call_graph *graph, const struct entry *entry, struct json *json) {
    if (!call_graph_grow(graph, entry))
        return false;
    json_begin_array(json, graph->of_callees                                      ? "callees"
                           : keys_have(graph->ranking->keys, KEY_WAKER, KEY_LOCK) ? "wakers"
                                                                                  : "callers");
    vec_each (branch, &graph->branches) {
        json_begin_object(json, NULL);
        json_unsigned(json, "depth", branch->depth);
        json_string(json, "function", branch->frame->label);
        json_unsigned(json, "weight", branch->weight);
        json_end_object(json);
    }
    json_end_array(json);
    return true;
}

bool report_write_json(struct report_table *table, struct json *json) {
    const struct ranking *ranking = &table->ranking;
    json_begin_object(json, NULL);
    write_events(ranking, json);
    json_begin_array(json, "rows");
    vec_each (entry, &ranking->order) {
        if (!report_table_shows(table, *entry))
            continue;
        json_begin_object(json, NULL);
        for (size_t i = 0; i < ranking->keys->count; i++)
            json_string(json, ranking->keys->items[i].name, ranking_cell(ranking, *entry, i));
        write_costs(ranking, *entry, json);
        if (table->graph.ranking && !write_tree(&table->graph, *entry, json))
            return false;
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
    return true;
}
