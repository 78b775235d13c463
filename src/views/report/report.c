/* A report is a table for each event. */
#include <errno.h>

#include "base/error.h"
#include "base/text.h"
#include "profile/simplify.h"
#include "views/report/table.h"
#include "views/report/waits.h"
#include "views/summary/summary.h"

static const double DEFAULT_GRAPH_LIMIT = 0.5;

static void table_release(struct report_table *table) {
    if (table->graph.ranking)
        call_graph_free(&table->graph);
    ranking_free(&table->ranking);
}

bool report_table_shows(const struct report_table *table, const struct entry *entry) {
    uint64_t weight = table->options->children == PERCH_CHILDREN_FIRST ? entry->total : entry->self;
    return percent_of_event(table->ranking.profile, entry->event, weight) >=
           table->options->percent_limit;
}

static bool build_table(struct report_table *table) {
    const perch_report_options *options = table->options;
    bool with_stacks = profile_has_stacks(table->ranking.profile);
    table->ranking.has_totals = with_stacks && options->children != PERCH_CHILDREN_NONE;
    table->ranking.has_longest =
        keys_ask_for_waits(table->ranking.keys) &&
        text_equal(table->ranking.profile->events.items[0].unit, "nanoseconds");
    if (!ranking_build(&table->ranking, options->children == PERCH_CHILDREN_FIRST))
        return false;
    if (options->fields)
        columns_sort(table->columns, &table->ranking);
    if (!with_stacks || options->call_graph == PERCH_GRAPH_NONE)
        return true;
    bool of_callees = options->call_graph == PERCH_GRAPH_CALLEES;
    table->graph = (struct call_graph){
        .ranking = &table->ranking,
        .of_callees = of_callees,
        .self_only =
            of_callees ? !table->ranking.has_totals : options->children != PERCH_CHILDREN_FIRST,
        .from_root = options->inverted && of_callees && !table->ranking.has_totals,
        .limit = MAX(options->graph_limit ? options->graph_limit : DEFAULT_GRAPH_LIMIT,
                     options->percent_limit),
        .depth = options->graph_depth,
    };
    return call_graph_prepare(&table->graph);
}

static bool follows_another(const struct profile *profile, uint32_t event) {
    vec_each (other, &profile->events)
        if (other->name == profile->events.items[event].leader && !other->leader)
            return true;
    return false;
}

/* What the options ask for. */
struct layout {
    perch_report_options options;
    struct columns columns;
    struct keys keys;
};

static bool write_tables(const struct profile *profile, const struct layout *layout,
                         struct json *json) {
    const perch_report_options *options = &layout->options;
    const struct keys *keys = &layout->keys;
    bool all_in_one = keys_have(keys, KEY_EVENT, KEY_EVENT);
    for (uint32_t event = 0; event < MIN(all_in_one ? 1 : SIZE_MAX, profile->events.count);
         event++) {
        if (!all_in_one && follows_another(profile, event))
            continue;
        CLEANUP(table_release)
        struct report_table table = {
            options, &layout->columns, {profile, keys, all_in_one ? NO_ID : event}};
        if (event > 0 && !options->json)
            out_char(json->out, '\n');
        if (!build_table(&table) || !(options->json ? report_write_json(&table, json)
                                                    : report_write_text(&table, json->out)))
            return false;
    }
    return true;
}

static bool write_idle(const struct idle_threads *idle, const struct layout *layout,
                       struct json *json) {
    struct layout brief = *layout;
    if (layout->options.json) {
        json_begin_object(json, "idle");
        json_unsigned(json, "threads", idle->count);
        json_begin_array(json, "tables");
    } else if (idle->profile.rows.count && !layout->options.quiet) {
        brief.options.call_graph = PERCH_GRAPH_NONE;
        out_format(json->out, "\n# Set apart: %zu of %zu threads only idled\n", idle->count,
                   idle->of_count);
    } else {
        return true;
    }
    if (!write_tables(&idle->profile, &brief, json))
        return false;
    if (layout->options.json) {
        json_end_array(json);
        json_end_object(json);
    }
    return true;
}

/* `idle` is NULL unless the report is about waits. */
static int write_report(const struct profile *profile, const struct idle_threads *idle,
                        const struct layout *layout, int fd, perch_error *error) {
    const perch_report_options *options = &layout->options;
    AUTO_OUT struct out out = out_to_fd(fd);
    struct json json = {&out};
    if (options->json) {
        json_begin_object(&json, NULL);
        quality_write_json(&profile->quality, &json, "quality");
        json_begin_array(&json, "tables");
    } else if (!options->quiet) {
        report_write_quality(&profile->quality, &out);
    }
    if (!write_tables(profile, layout, &json))
        return fail_memory(error);
    if (options->json)
        json_end_array(&json);
    if (idle && !write_idle(idle, layout, &json))
        return fail_memory(error);
    if (options->json) {
        json_end_object(&json);
        json_end_line(&json);
    }
    return out_flush(&out, error);
}

static void note_empty_columns(const struct keys *keys, const struct profile *profile,
                               const perch_listener *listener) {
    bool has_cpus = false, has_cgroups = false;
    vec_each (context, &profile->contexts) {
        has_cpus |= context->key.cpu >= 0;
        has_cgroups |= context->key.cgroup != NULL;
    }
    if (!has_cpus && keys_have(keys, KEY_CPU, KEY_CPU))
        notify(listener, "the samples do not name their CPU; record with --sample-cpu");
    if (!has_cgroups && keys_have(keys, KEY_CGROUP, KEY_CGROUP))
        notify(listener, "the samples do not name their cgroup; record with --all-cgroups");
}

static int load_profile(const struct keys *keys, const perch_input *input, struct profile *profile,
                        perch_error *error) {
    int status = keys_load_profile(keys, input, profile, error);
    if (status == -ENODATA && profile->quality.samples &&
        keys_have(keys, KEY_FROM_BINARY, KEY_MISPREDICTED))
        return fail(error, PERCH_NO_SAMPLES, "the samples have no branch stacks; record with -b");
    if (status == -ENODATA && profile->quality.samples && keys->by_latency)
        return fail(error, PERCH_NO_SAMPLES,
                    "the samples have no data sources or latencies; record with -d -W");
    if (status == 0)
        note_empty_columns(keys, profile, input->listener);
    return status;
}

static int shorten_stacks(const perch_report_options *options, struct profile *profile,
                          perch_error *error) {
    if ((options->max_stack && !profile_limit_depth(profile, options->max_stack)) ||
        (options->hide_unnamed && !profile_hide_unnamed(profile)))
        return fail_memory(error);
    return profile->rows.count
               ? 0
               : fail(error, PERCH_NO_SAMPLES,
                      "no sample lies in code that has a name; without -U, the report says why");
}

static int choose_layout(struct layout *layout, perch_error *error) {
    perch_report_options *options = &layout->options;
    if (options->hierarchy && (options->fields || options->separator || options->json))
        return fail(error, PERCH_INVALID,
                    "a hierarchy is text, and has no other fields or separator");
    int status = columns_parse(options, &layout->columns, &layout->keys, error);
    if (status < 0)
        return status;
    if (options->fields)
        options->children = layout->columns.items[0].kind == COLUMN_TOTAL  ? PERCH_CHILDREN_FIRST
                            : columns_have(&layout->columns, COLUMN_TOTAL) ? PERCH_CHILDREN_SHOWN
                                                                           : PERCH_CHILDREN_NONE;
    if (options->hierarchy || !keys_have(&layout->keys, KEY_BINARY, KEY_LINE))
        options->children = PERCH_CHILDREN_NONE;
    if (keys_ask_for_waits(&layout->keys))
        options->children = PERCH_CHILDREN_NONE;
    if (keys_have(&layout->keys, KEY_WAKER, KEY_LOCK) && options->call_graph != PERCH_GRAPH_NONE)
        options->call_graph = PERCH_GRAPH_CALLERS;
    else if (!keys_have(&layout->keys, KEY_FUNCTION, KEY_LINE))
        options->call_graph = PERCH_GRAPH_NONE;
    return 0;
}

static int report_waits(const perch_input *input, const struct layout *layout, int fd,
                        perch_error *error) {
    AUTO_PROFILE struct profile profile = {0};
    struct idle_threads idle = {0};
    int status = report_load_waits(&layout->keys, input, &profile, &idle, error);
    if (status == 0 && profile.rows.count)
        status = shorten_stacks(&layout->options, &profile, error);
    if (status == 0)
        status = write_report(&profile, &idle, layout, fd, error);
    profile_free(&idle.profile);
    return status;
}

int perch_report(const perch_input *given_input, const perch_report_options *given_options, int fd,
                 perch_error *error) {
    perch_input input;
    struct layout layout;
    const perch_report_options *options = &layout.options;
    int status = load_options(&input, given_input, error);
    if (status == 0)
        status = load_options(&layout.options, given_options, error);
    if (status < 0)
        return status;
    if (options->header_only)
        return report_write_header(&input, fd, error);
    if (options->summary)
        return summary_write(&input, options, fd, error);
    if ((status = choose_layout(&layout, error)) < 0)
        return status;
    if (keys_ask_for_waits(&layout.keys))
        return report_waits(&input, &layout, fd, error);
    input.no_stacks |=
        options->children == PERCH_CHILDREN_NONE && options->call_graph == PERCH_GRAPH_NONE;

    AUTO_PROFILE struct profile profile = {0};
    status = load_profile(&layout.keys, &input, &profile, error);
    if (status == 0)
        status = shorten_stacks(options, &profile, error);
    return status < 0 ? status : write_report(&profile, NULL, &layout, fd, error);
}
