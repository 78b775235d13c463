#include "records/event.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

enum { MADE_UP_NAME_SIZE = 64 };

static const char *const hardware_names[] = {
    "cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
};

static const char *const software_names[] = {
    "cpu-clock",        "task-clock",   "page-faults",  "context-switches",
    "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
    "emulation-faults", "dummy",        "bpf-output",   "cgroup-switches",
};

static bool name_cache_event(uint32_t config, char name[MADE_UP_NAME_SIZE]) {
    static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                         "iTLB",      "branch",    "node"};
    static const char *const results[][2] = {
        {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};
    unsigned cache = config & 0xff, operation = config >> 8 & 0xff, missed = config >> 16;
    if (cache >= COUNT_OF(caches) || operation >= COUNT_OF(results) || missed > 1)
        return false;
    snprintf(name, MADE_UP_NAME_SIZE, "%s-%s", caches[cache], results[operation][missed]);
    return true;
}

static const char *make_up_name(const struct attr *attr, char name[MADE_UP_NAME_SIZE]) {
    uint32_t generic = (uint32_t)attr->config; /* on a hybrid CPU the upper half names a PMU */
    if (attr->type == PERF_TYPE_HARDWARE && generic < COUNT_OF(hardware_names))
        return hardware_names[generic];
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config < COUNT_OF(software_names))
        return software_names[attr->config];
    if (attr->type == PERF_TYPE_HW_CACHE && name_cache_event(generic, name))
        return name;

    if (attr->type == PERF_TYPE_RAW)
        snprintf(name, MADE_UP_NAME_SIZE, "r%" PRIx64, attr->config);
    else if (attr->type == PERF_TYPE_TRACEPOINT)
        snprintf(name, MADE_UP_NAME_SIZE, "tracepoint-%" PRIu64, attr->config);
    else if (attr->type == PERF_TYPE_BREAKPOINT)
        snprintf(name, MADE_UP_NAME_SIZE, "mem:0x%" PRIx64, attr->config1);
    else
        snprintf(name, MADE_UP_NAME_SIZE, "pmu%" PRIu32 "/config=0x%" PRIx64 "/", attr->type,
                 attr->config);
    return name;
}

bool event_rename(perch_event *event, const char *name) {
    char made_up[MADE_UP_NAME_SIZE];
    char *copy = strdup(name ? name : make_up_name(&event->attr, made_up));
    if (!copy)
        return false;
    free(event->name);
    event->name = copy;
    event->is_named = name != NULL;
    return true;
}

static void event_free(perch_event *event) {
    free(event->name);
    vec_free(&event->ids);
    free(event);
}

perch_event *event_list_add(struct event_list *list, const struct attr *attr, const char *name) {
    perch_event *event = calloc(1, sizeof *event);
    if (!event)
        return NULL;
    event->index = (uint32_t)list->all.count;
    event->attr = *attr;
    if (!event_rename(event, name) || !vec_push(&list->all, event)) {
        event_free(event);
        return NULL;
    }
    list->version++;
    return event;
}

bool event_list_add_id(struct event_list *list, perch_event *event, uint64_t id) {
    if (event_list_find(list, id) == event)
        return true;
    list->version++;
    return vec_push(&event->ids, id) && map_put_pointer(&list->by_id, id, event);
}

void event_list_free(struct event_list *list) {
    vec_each (event, &list->all)
        event_free(*event);
    vec_free(&list->all);
    map_free(&list->by_id);
}

const char *perch_event_name(const perch_event *event) {
    return event->name;
}

size_t perch_event_index(const perch_event *event) {
    return event->index;
}

size_t perch_event_ids(const perch_event *event, const uint64_t **ids) {
    *ids = event->ids.items;
    return event->ids.count;
}

size_t length_without_modifiers(const char *name) {
    const char *colon = strrchr(name, ':');
    bool has_modifiers = colon && !colon[1 + strspn(colon + 1, "ukhpPGHSDIWe")];
    return has_modifiers ? (size_t)(colon - name) : strlen(name);
}

bool differ_in_modifiers_only(const char *name, const char *other_name) {
    size_t length = length_without_modifiers(name);
    return length == length_without_modifiers(other_name) && memcmp(name, other_name, length) == 0;
}

/* It is asked several times for each sample, and the first letter spares a call. */
bool is_off_cpu_event(const perch_event *event) {
    return event->attr.type == PERF_TYPE_SOFTWARE && event->name[0] == 'o' &&
           text_starts_with(event->name, "offcpu-time");
}

bool is_clock_event(const perch_event *event) {
    return attr_is_clock(&event->attr);
}
