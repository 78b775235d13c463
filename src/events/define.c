/* Events from typed values. */
#include <inttypes.h>

#include "events/generic.h"
#include "events/list.h"
#include "events/modifiers.h"
#include "events/probes.h"

static const char *code_name(struct arena *arena, const perch_event_definition *code) {
    for (size_t i = 0; i < generic_event_count; i++)
        if (generic_events[i].type == code->type && generic_events[i].config == code->config)
            return generic_events[i].name;
    char name[CACHE_TEXT_SIZE], description[CACHE_TEXT_SIZE];
    if (code->type == PERF_TYPE_HW_CACHE && cache_event_describe(code->config, name, description))
        return arena_format(arena, "%s", name);
    if (code->type == PERF_TYPE_RAW)
        return arena_format(arena, "r%" PRIx64, code->config);
    return arena_format(arena, "type%" PRIu32 "/config=0x%" PRIx64 "/", code->type, code->config);
}

static const char *make_name(struct arena *arena, const perch_event_definition *definition) {
    if (definition->name)
        return arena_format(arena, "%s", definition->name);
    const char *name = definition->kind == PERCH_EVENT_CODE ? code_name(arena, definition)
                                                            : probe_name(arena, definition);
    if (!name || !*definition->modifiers)
        return name;
    return arena_format(arena, "%s:%s", name, definition->modifiers);
}

static void encode_code(const perch_event_definition *code, struct attr *attr) {
    attr->type = code->type;
    attr->config = code->config;
    attr->config1 = code->config1;
    attr->config2 = code->config2;
    attr->config3 = code->config3;
    attr->config4 = code->config4;
}

static int add_defined(perch_events *events, const perch_event_definition *definition,
                       perch_error *error) {
    struct event_spec spec = spec_named(NULL);
    struct parser parser = {.events = events, .error = error};
    int status = apply_modifiers(&parser, &spec, (struct word){definition->modifiers});
    if (status == 0 && definition->kind == PERCH_EVENT_CODE)
        encode_code(definition, &spec.attr);
    else if (status == 0)
        status = probe_encode(events, definition, &spec, error);
    if (status < 0)
        return status;
    if (!(spec.name = make_name(&events->arena, definition)))
        return fail_memory(error);
    status = events_add_code(events, &spec, error);
    return status < 0 ? status : events_end_event(events, error);
}

int perch_events_add(perch_events *events, const perch_event_definition *definition,
                     perch_error *error) {
    perch_event_definition loaded;
    int status = load_options(&loaded, definition, error);
    if (status < 0)
        return status;
    size_t index = events->names.count;
    if (loaded.joins_group && index == 0)
        return fail(error, PERCH_INVALID, "the first event has no group to join");
    if (!loaded.modifiers)
        loaded.modifiers = "";

    size_t first = loaded.joins_group ? events_last_group(events) : index;
    status = add_defined(events, &loaded, error);
    if (status == 0)
        status = events_make_group(events, first, index + 1, error);
    if (status < 0)
        events_truncate(events, index);
    return status;
}
