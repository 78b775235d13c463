#include "records/hybrid.h"

#include <stdio.h>

enum { MAX_MODIFIERS = 31 };

/* "PMU/EVENT/MODIFIERS", or "PMU/EVENT:MODIFIERS/" as older versions of perf wrote it. */
struct part_name {
    struct span pmu, event;
    char modifiers[MAX_MODIFIERS + 1];
};

/* A recording does not always say which PMUs are those of cores, but their drivers' names do. */
static bool is_core_pmu(struct span pmu) {
    static const char *const prefixes[] = {"cpu_core", "cpu_atom", "cpu_lowpower", "armv7_",
                                           "armv8_",   "armv9_",   "apple_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(pmu.start, prefixes[i]))
            return true;
    return false;
}

static bool split_name(const char *name, struct part_name *part) {
    const char *first = strchr(name, '/'), *last = strrchr(name, '/');
    char inner[WHOLE_NAME_SIZE - MAX_MODIFIERS - 1];
    if (first == last || (size_t)(last - first) > sizeof inner)
        return false;
    snprintf(inner, sizeof inner, "%.*s", (int)(last - first - 1), first + 1);
    size_t length = length_without_modifiers(inner);
    part->pmu = (struct span){name, (size_t)(first - name)};
    part->event = (struct span){first + 1, length};
    int size = snprintf(part->modifiers, sizeof part->modifiers, "%s%s",
                        inner + length + !!inner[length], last + 1 + (last[1] == ':'));
    return size <= MAX_MODIFIERS && length && is_core_pmu(part->pmu);
}

bool is_core_event(const perch_event *event) {
    struct part_name part;
    return event->attr.type == PERF_TYPE_HARDWARE || split_name(event->name, &part);
}

/* Where a PMU's own events are opened, they go by the names in its folder. */
static struct span generic_name(struct span event) {
    bool is_cycles = span_equals(event, "cpu_cycles") || span_equals(event, "cpu-cycles");
    if (span_equals(event, "inst_retired"))
        return (struct span){"instructions", strlen("instructions")};
    return is_cycles ? (struct span){"cycles", strlen("cycles")} : event;
}

static bool same_span(struct span a, struct span b) {
    return a.length == b.length && memcmp(a.start, b.start, a.length) == 0;
}

/* Each kind of core has its own highest precision. */
static bool same_but_for_precision(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, "pP");
        b += strspn(b, "pP");
        if (*a != *b || !*a)
            return *a == *b;
    }
}

bool same_whole_event(const perch_event *a, const perch_event *b) {
    struct part_name first, second;
    if (a == b)
        return true;
    if (split_name(a->name, &first) && split_name(b->name, &second))
        return !same_span(first.pmu, second.pmu) &&
               same_span(generic_name(first.event), generic_name(second.event)) &&
               same_but_for_precision(first.modifiers, second.modifiers);
    /* The upper half of a generic event's number names its PMU. */
    bool is_generic = a->attr.type == PERF_TYPE_HARDWARE || a->attr.type == PERF_TYPE_HW_CACHE;
    return is_generic && a->attr.config >> 32 != b->attr.config >> 32 &&
           text_equal(a->name, b->name);
}

const char *whole_event_name(const perch_event *event, char name[WHOLE_NAME_SIZE]) {
    struct part_name part;
    if (!split_name(event->name, &part))
        return event->name;
    struct span generic = generic_name(part.event);
    snprintf(name, WHOLE_NAME_SIZE, "%.*s%s%s", (int)generic.length, generic.start,
             part.modifiers[0] ? ":" : "", part.modifiers);
    return name;
}

static bool is_called(const char *name, struct span wanted) {
    return strncmp(name, wanted.start, wanted.length) == 0 &&
           (!name[wanted.length] || wanted.length == length_without_modifiers(name));
}

bool event_is_called(const perch_event *event, struct span wanted) {
    struct part_name part;
    char name[WHOLE_NAME_SIZE];
    if (is_called(event->name, wanted))
        return true;
    if (!split_name(event->name, &part))
        return false;
    if (is_called(whole_event_name(event, name), generic_name(wanted)))
        return true;
    snprintf(name, sizeof name, "%.*s/%.*s/", (int)part.pmu.length, part.pmu.start,
             (int)part.event.length, part.event.start);
    return span_equals(wanted, name);
}
