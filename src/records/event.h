/* The events of one recording or ring, and the way from a record's id to its event. */
#pragma once

#include <perch/record.h>

#include "base/map.h"
#include "base/vec.h"
#include "records/attr.h"

struct perch_event {
    uint32_t index; /* in its list */
    char *name;
    bool is_named; /* false while the name is one made up from the attr */
    struct attr attr;
    VEC(uint64_t) ids;
    const struct perch_format *format; /* a tracepoint's, or NULL; it belongs to the list's owner */
};

/* A zeroed list is empty. Events never move. */
struct event_list {
    VEC(perch_event *) all;
    struct map by_id;
    uint64_t version; /* rises with each event and id */
};

/* A NULL name is made up from the attr. Returns NULL when memory runs out. */
perch_event *event_list_add(struct event_list *list, const struct attr *attr, const char *name);
bool event_list_add_id(struct event_list *list, perch_event *event, uint64_t id);
void event_list_free(struct event_list *list);

static inline perch_event *event_list_find(const struct event_list *list, uint64_t id) {
    return map_get_pointer(&list->by_id, id);
}

bool event_rename(perch_event *event, const char *name);

/* The length of an event's name without modifiers, such as the ":u" of "cycles:u". */
size_t length_without_modifiers(const char *name);
bool differ_in_modifiers_only(const char *name, const char *other_name);

/* Whether an event holds the time that threads ran, or the time that they waited. */
bool is_clock_event(const perch_event *event);
bool is_off_cpu_event(const perch_event *event);
