/* Each try function returns 1 if the event was of its kind, and 0 to leave it to the next. */
#include "events/resolve.h"

#include "base/text.h"
#include "events/catalog.h"
#include "events/generic.h"
#include "events/list.h"
#include "events/modifiers.h"
#include "events/nearest.h"
#include "events/probes.h"
#include "events/terms.h"
#include "events/tracefs.h"
#include "events/vendor.h"

static int end_event(struct parser *parser, int status) {
    if (status == 0)
        status = events_end_event(parser->events, parser->error);
    return status < 0 ? status : 1;
}

/* Completes an event that is not tied to a PMU from sysfs. */
static int add_plain(struct parser *parser, const struct written_event *event,
                     struct event_spec *spec) {
    int status = apply_terms(parser, spec, NULL, event->terms);
    if (status == 0)
        status = apply_modifiers(parser, spec, event->modifiers);
    if (status == 0)
        status = events_add_code(parser->events, spec, parser->error);
    return end_event(parser, status);
}

static int try_generic(struct parser *parser, const struct written_event *event) {
    struct event_spec spec = spec_named(event->text);
    if (!generic_find(event->name.text, &spec.attr.type, &spec.attr.config))
        return 0;
    return add_plain(parser, event, &spec);
}

static int try_probe(struct parser *parser, const struct written_event *event) {
    perch_event_definition probe;
    int status = probe_read(parser, event->name, &probe);
    if (status <= 0)
        return status;
    struct event_spec spec = spec_named(event->text);
    status = probe_encode(parser->events, &probe, &spec, parser->error);
    return status < 0 ? parser_point(parser, event->name.at, status)
                      : add_plain(parser, event, &spec);
}

static int add_usdt(struct parser *parser, const struct written_event *event,
                    const struct probed_file *file, struct span binary, const char *name) {
    perch_events *events = parser->events;
    const char *colon = strrchr(name, ':');
    const char *provider = arena_text(&parser->scratch, name, (size_t)(colon - name));
    struct event_spec spec =
        spec_named(arena_format(&events->arena, "usdt:%.*s:%s%s", (int)binary.length, binary.start,
                                name, event->text + strlen(event->name.text)));
    if (!provider || !spec.name)
        return fail_memory(parser->error);
    int status = usdt_place(events, file, provider, colon + 1, &spec, parser->error);
    if (status == 0)
        status = probe_encode_sites(events, file, false, &spec, parser->error);
    return status < 0 ? status : add_plain(parser, event, &spec);
}

static int try_usdt(struct parser *parser, const struct written_event *event) {
    if (!text_starts_with(event->name.text, "usdt:"))
        return 0;
    const struct word rest = word_from(event->name, strlen("usdt:"));
    const struct span binary = {rest.text, strcspn(rest.text, ":")};
    if (!binary.length || !rest.text[binary.length] || !strchr(rest.text + binary.length + 1, ':'))
        return parser_fail(parser, rest.at, PERCH_SYNTAX, "expected BINARY:PROVIDER:NAME");
    const struct word pattern = word_from(rest, binary.length + 1);
    const char *path = arena_text(&parser->scratch, binary.start, binary.length);
    CLEANUP(probed_file_close) struct probed_file file = {0};
    AUTO_VEC usdt_names names = {0};
    int status = path ? probed_file_open(&file, path, parser->error) : fail_memory(parser->error);
    if (status == 0)
        status = usdt_find(&file, pattern.text, &parser->scratch, &names, parser->error);
    if (status == 0 && !names.count)
        return parser_fail(parser, pattern.at, PERCH_NOT_FOUND,
                           "%s has no probe '%s'; `perch list usdt:%s` shows those that it has",
                           file.path, pattern.text, path);
    for (size_t i = 0; status >= 0 && i < names.count; i++)
        status = add_usdt(parser, event, &file, binary, names.items[i]);
    return status;
}

/* `alias` is NULL when the event is written as "pmu/terms/". */
static int add_on_pmu(struct parser *parser, const struct written_event *event,
                      const struct pmu *pmu, const struct alias *alias) {
    struct event_spec spec = spec_named(event->text);
    spec.attr.type = pmu->type;
    spec.names_pmu = !alias;
    spec_set_pmu(&spec, pmu);
    int status = alias ? apply_alias(parser, &spec, pmu, alias, event->terms)
                       : apply_terms(parser, &spec, pmu, event->terms);
    if (status == 0)
        status = apply_modifiers(parser, &spec, event->modifiers);
    return status < 0 ? status : events_add_part(parser->events, &spec, parser->error);
}

static bool stands_for(const struct pmu_set *pmus, const char *name, const struct pmu *pmu) {
    const struct pmu *exact = pmu_find(pmus, name);
    if (exact)
        return pmu == exact;
    return text_equal(name, "cpu") ? pmu->is_core : pmu_matches(pmu, name);
}

static int try_sysfs(struct parser *parser, const struct written_event *event, bool as_alias) {
    const struct pmu_set *pmus = events_pmus(parser->events);
    if (!pmus)
        return fail_memory(parser->error);
    int status = 0;
    bool found = false;
    const struct pmu *off = NULL;
    for (size_t i = 0; status == 0 && i < pmus->count; i++) {
        const struct pmu *pmu = &pmus->items[i];
        struct alias alias;
        if (as_alias ? !pmu_alias(pmu, event->name.text, &alias)
                     : !stands_for(pmus, event->name.text, pmu))
            continue;
        if (pmu->is_off)
            off = pmu;
        else
            status = add_on_pmu(parser, event, pmu, as_alias ? &alias : NULL);
        found |= !pmu->is_off;
    }
    if (off && !found)
        return parser_fail(parser, event->name.at, PERCH_UNSUPPORTED,
                           "all the cores of %s are switched off", off->name);
    return found ? end_event(parser, status) : 0;
}

static int try_pmu(struct parser *parser, const struct written_event *event) {
    return event->has_slashes ? try_sysfs(parser, event, false) : 0;
}

static int try_alias(struct parser *parser, const struct written_event *event) {
    return strchr(event->name.text, ':') ? 0 : try_sysfs(parser, event, true);
}

static int try_vendor(struct parser *parser, const struct written_event *event) {
    struct vendor_code code;
    if (!parser->events->is_this_machine || !vendor_encode(event->name.text, &code))
        return 0;
    struct event_spec spec = spec_named(event->text);
    spec.attr.type = code.type;
    spec.attr.config = code.config;
    spec.attr.config1 = code.config1;
    spec.attr.config2 = code.config2;

    /* The code is right for one PMU only, even on a hybrid CPU. */
    const struct pmu_set *pmus = events_pmus(parser->events);
    for (size_t i = 0; pmus && i < pmus->count; i++)
        if (pmus->items[i].type == code.type)
            spec_set_pmu(&spec, &pmus->items[i]);
    return pmus ? add_plain(parser, event, &spec) : fail_memory(parser->error);
}

static int add_tracepoint(struct parser *parser, const struct written_event *event,
                          const char *tracepoint) {
    perch_events *events = parser->events;
    const char *terms_and_modifiers = event->text + strlen(event->name.text);
    struct event_spec spec =
        spec_named(arena_format(&events->arena, "%s%s", tracepoint, terms_and_modifiers));
    if (!spec.name)
        return fail_memory(parser->error);
    spec.tracepoint = tracepoint;
    spec.attr.type = PERF_TYPE_TRACEPOINT;
    int status = tracefs_read_id(events->tracefs, tracepoint, &spec.attr.config, parser->error);
    return status < 0 ? status : add_plain(parser, event, &spec);
}

static int add_tracepoints(struct parser *parser, const struct written_event *event) {
    perch_events *events = parser->events;
    const char *text = event->name.text, *colon = strchr(text, ':');
    const char *system = arena_text(&parser->scratch, text, (size_t)(colon - text));
    struct tracepoint_names names;
    if (!system || !tracefs_find(events->tracefs, system, colon + 1, &events->arena, &names))
        return fail_memory(parser->error);
    int status = 0;
    for (size_t i = 0; status >= 0 && i < names.count; i++)
        status = add_tracepoint(parser, event, names.items[i]);
    return status;
}

static bool looks_like_tracepoint(const char *name) {
    const char *colon = strchr(name, ':');
    return colon && colon == strrchr(name, ':');
}

static int try_tracepoint(struct parser *parser, const struct written_event *event) {
    if (!looks_like_tracepoint(event->name.text) || events_need_tracefs(parser->events, NULL) < 0)
        return 0;
    return add_tracepoints(parser, event);
}

static bool offer_events(perch_events *events, struct nearest *nearest) {
    CLEANUP(catalog_free) struct catalog catalog = {0};
    if (!events->tracefs)
        events->tracefs = tracefs_mount_point();
    for (enum catalog_kind kind = 0; kind < CATALOG_KIND_COUNT; kind++)
        if (!catalog_load(&catalog, events, kind))
            return false;
    vec_each (entry, &catalog.entries) {
        nearest_offer(nearest, entry->name);
        if (entry->alias)
            nearest_offer(nearest, entry->alias);
    }
    return true;
}

/* "sched:sched_switch:z" is a known event with a wrong modifier. Returns 0 if it is not like that.
 */
static int blame_modifier(struct parser *parser, struct word name) {
    const char *first = strchr(name.text, ':'), *last = strrchr(name.text, ':');
    if (first == last || first[1] == ':')
        return 0;
    struct event_spec unused = {0};
    return apply_modifiers(parser, &unused, word_from(name, (size_t)(last + 1 - name.text)));
}

static int explain_unknown(struct parser *parser, const struct written_event *event) {
    perch_events *events = parser->events;
    const struct word name = event->name;
    int status = blame_modifier(parser, name);
    if (status == 0 && looks_like_tracepoint(name.text))
        status = events_need_tracefs(events, parser->error);
    if (status < 0)
        return status;

    struct nearest nearest = {.wanted = name.text};
    for (size_t i = 0; event->has_slashes && i < events->pmus->count; i++)
        nearest_offer(&nearest, events->pmus->items[i].name);
    if (!offer_events(events, &nearest))
        return fail_memory(parser->error);
    const char *advice = nearest_advice(&nearest);
    return parser_fail(parser, name.at, PERCH_NOT_FOUND, "this machine has no %s '%s'%s",
                       event->has_slashes ? "PMU or event" : "event", name.text,
                       *advice ? advice : "; `perch list` shows those that it has");
}

int resolve_event(struct parser *parser, const struct written_event *event) {
    /* The cheapest come first, and those that would hide others last. */
    static int (*const kinds[])(struct parser *, const struct written_event *) = {
        try_generic, try_probe, try_usdt, try_pmu, try_alias, try_tracepoint, try_vendor,
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        int status = kinds[i](parser, event);
        if (status != 0)
            return MIN(status, 0);
    }
    return explain_unknown(parser, event);
}
