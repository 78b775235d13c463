#include "events/list.h"

#include "base/error.h"
#include "base/text.h"
#include "events/cores.h"

int perch_events_new(const perch_lookup_options *options, perch_events **events,
                     perch_error *error) {
    perch_lookup_options loaded;
    int status = load_options(&loaded, options, error);
    if (status < 0)
        return status;
    perch_events *list = calloc(1, sizeof *list);
    if (!list)
        return fail_memory(error);
    list->is_this_machine = !loaded.sysfs;
    list->sysfs = loaded.sysfs ? arena_format(&list->arena, "%s", loaded.sysfs) : "/sys";
    list->tracefs = loaded.tracefs ? arena_format(&list->arena, "%s", loaded.tracefs) : NULL;
    if (!list->sysfs || (loaded.tracefs && !list->tracefs)) {
        perch_events_free(list);
        return fail_memory(error);
    }
    *events = list;
    return 0;
}

void perch_events_free(perch_events *events) {
    if (!events)
        return;
    vec_free(&events->specs);
    vec_free(&events->parts);
    vec_free(&events->names);
    arena_free(&events->arena);
    free(events);
}

size_t perch_events_count(const perch_events *events) {
    return events->names.count;
}

const char *perch_events_name(const perch_events *events, size_t index) {
    return index < events->names.count ? events->names.items[index] : NULL;
}

struct event_spec spec_named(const char *name) {
    return (struct event_spec){.name = name, .attr.flags = ATTR_EXCLUDE_GUEST, .scale = 1};
}

void spec_set_pmu(struct event_spec *spec, const struct pmu *pmu) {
    spec->pmu = pmu->name;
    spec->cpus = pmu->cpus;
    spec->is_core = pmu->is_core;
    spec->is_uncore = pmu->is_uncore;
    if (pmu->is_uncore)
        spec->attr.flags &= ~ATTR_EXCLUDE_GUEST; /* it cannot tell whose work it counts */
}

int events_add_part(perch_events *events, const struct event_spec *part, perch_error *error) {
    if (!vec_push(&events->parts, *part))
        return fail_memory(error);
    vec_last(&events->parts)->index = (uint32_t)events->names.count;
    return 0;
}

static bool needs_a_core(const struct event_spec *spec) {
    const struct attr *attr = &spec->attr;
    bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    return attr->type == PERF_TYPE_RAW || (is_generic && attr->config >> PERF_PMU_TYPE_SHIFT == 0);
}

int events_add_code(perch_events *events, const struct event_spec *code, perch_error *error) {
    if (code->pmu || !needs_a_core(code))
        return events_add_part(events, code, error);
    const struct pmu_set *pmus = events_pmus(events);
    if (!pmus)
        return fail_memory(error);
    if (!pmus->is_hybrid)
        return events_add_part(events, code, error);

    int status = 0;
    for (size_t i = 0; status == 0 && i < pmus->count; i++) {
        if (!pmus->items[i].is_core || pmus->items[i].is_off)
            continue;
        struct event_spec part = *code;
        spec_set_pmu(&part, &pmus->items[i]);
        status = aim_at_core(events, &part, &pmus->items[i], error);
        if (status == 0)
            status = events_add_part(events, &part, error);
    }
    return status;
}

size_t events_first_part(const perch_events *events, size_t index) {
    /* Every event has a part, so this one's cannot start earlier. */
    size_t first = MIN(index, events->parts.count);
    while (first < events->parts.count && events->parts.items[first].index < index)
        first++;
    return first;
}

/* "cycles:u" becomes "cpu_atom/cycles/u", and "imc/reads/" becomes "uncore_imc_0/reads/". */
static const char *name_part(struct arena *arena, const struct event_spec *part) {
    const char *name = part->name, *slash = strchr(name, '/');
    if (slash && part->names_pmu)
        return arena_format(arena, "%s%s", part->pmu, slash);
    if (slash)
        return arena_format(arena, "%s/%.*s,%s", part->pmu, (int)(slash - name), name, slash + 1);
    int length = (int)strcspn(name, ":");
    return arena_format(arena, "%s/%.*s/%s", part->pmu, length, name,
                        name[length] ? name + length + 1 : "");
}

int events_end_event(perch_events *events, perch_error *error) {
    if (events->names.count == PERCH_MAX_EVENTS)
        return fail(error, PERCH_TOO_LARGE, "a list holds at most %d events", PERCH_MAX_EVENTS);
    size_t first = events_first_part(events, events->names.count);
    bool has_several = events->parts.count - first > 1;
    for (size_t i = first; i < events->parts.count; i++) {
        struct event_spec *part = &events->parts.items[i];
        part->part_name = has_several ? name_part(&events->arena, part) : part->name;
        if (!part->part_name)
            return fail_memory(error);
    }
    return vec_push(&events->names, events->parts.items[first].name) ? 0 : fail_memory(error);
}

static void truncate_specs(perch_events *events, size_t count) {
    while (events->specs.count && vec_last(&events->specs)->index >= count)
        events->specs.count--;
}

void events_truncate(perch_events *events, size_t count) {
    truncate_specs(events, count);
    events->parts.count = events_first_part(events, count);
    events->names.count = count;
}

/* The kernel wants all of a group's hardware on one PMU. So a group whose events span several is
 * opened once for each, and each of those is called a lane. */
struct group {
    const struct event_spec *parts;
    size_t count;
};

static bool is_bound(const struct event_spec *part) {
    return part->pmu && (part->is_core || part->cpus);
}

static bool starts_lane(const struct group *group, size_t at) {
    if (!is_bound(&group->parts[at]))
        return false;
    for (size_t i = 0; i < at; i++)
        if (group->parts[i].pmu == group->parts[at].pmu)
            return false;
    return true;
}

/* Lanes of cores cover different CPUs, so a software event can join each and still count once. */
static bool joins_lane(const struct event_spec *part, const struct event_spec *lane, bool first) {
    return !lane || (is_bound(part) ? part->pmu == lane->pmu : first || lane->is_core);
}

/* There is room for it. A NULL lane takes every part. */
static void add_lane(perch_events *events, const struct group *group, const struct event_spec *lane,
                     bool first) {
    size_t leader = events->specs.count;
    for (size_t i = 0; i < group->count; i++) {
        if (!joins_lane(&group->parts[i], lane, first))
            continue;
        struct event_spec *spec = &events->specs.items[events->specs.count++];
        *spec = group->parts[i];
        spec->leader = (uint32_t)leader;
        if (lane)
            spec->cpus = lane->cpus;
    }
    for (size_t i = leader; i < events->specs.count; i++)
        events->specs.items[i].group_size = (uint32_t)(events->specs.count - leader);
}

int events_make_group(perch_events *events, size_t first, size_t end, perch_error *error) {
    size_t start = events_first_part(events, first), lanes = 0;
    const struct group group = {events->parts.items + start,
                                events_first_part(events, end) - start};
    for (size_t i = 0; i < group.count; i++)
        lanes += starts_lane(&group, i);
    if (!vec_reserve(&events->specs, events->specs.count + MAX(lanes, 1) * group.count))
        return fail_memory(error);

    truncate_specs(events, first);
    for (size_t i = start; i < start + group.count; i++)
        events->parts.items[i].leader = (uint32_t)start;
    if (!lanes)
        add_lane(events, &group, NULL, true);
    for (size_t i = 0, lane = 0; i < group.count; i++)
        if (starts_lane(&group, i))
            add_lane(events, &group, &group.parts[i], lane++ == 0);
    return 0;
}

size_t events_last_group(const perch_events *events) {
    return events->parts.items[vec_last(&events->parts)->leader].index;
}

size_t events_group_end(const perch_events *events, size_t first) {
    size_t start = events_first_part(events, first), end = start;
    while (end < events->parts.count && events->parts.items[end].leader == start)
        end++;
    return events->parts.items[end - 1].index + 1;
}

int events_borrow_group(perch_events *events, const perch_events *source, size_t first, size_t end,
                        perch_error *error) {
    size_t count = events->names.count, end_part = events_first_part(source, end);
    int status = 0;
    for (size_t i = events_first_part(source, first); status == 0 && i < end_part; i++) {
        const struct event_spec *part = &source->parts.items[i];
        status = events_add_part(events, part, error);
        if (status == 0 && (i + 1 == end_part || part[1].index != part->index))
            status = events_end_event(events, error);
    }
    return status < 0 ? status : events_make_group(events, count, events->names.count, error);
}
