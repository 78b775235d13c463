/* Which fields `script` shows for each event. */
#pragma once

#include <perch/record.h>

enum script_field {
    SHOW_COMM = 1 << 0,
    SHOW_PID = 1 << 1,
    SHOW_TID = 1 << 2,
    SHOW_CPU = 1 << 3,
    SHOW_MISC = 1 << 4,
    SHOW_TIME = 1 << 5,
    SHOW_PERIOD = 1 << 6,
    SHOW_EVENT = 1 << 7,
    SHOW_TRACE = 1 << 8,
    SHOW_ADDRESS = 1 << 9,
    SHOW_WEIGHT = 1 << 10,
    SHOW_CGROUP = 1 << 11,
    SHOW_IP = 1 << 12,
    SHOW_SYMBOL = 1 << 13,
    SHOW_SYMBOL_OFFSET = 1 << 14,
    SHOW_BINARY = 1 << 15,
    SHOW_LINE = 1 << 16,
    SHOW_BRANCHES = 1 << 17,
    SHOW_BRANCH_SYMBOLS = 1 << 18,
    SHOW_PHYSICAL_ADDRESS = 1 << 19,

    /* These follow from the event and the options. */
    SHOW_STACK = 1 << 20,
    SHOW_NANOSECONDS = 1 << 21,
};

enum event_kind {
    KIND_HARDWARE,
    KIND_SOFTWARE,
    KIND_TRACEPOINT,
    KIND_RAW,
    KIND_BREAKPOINT,
    KIND_COUNT
};

/* A zeroed one keeps the defaults. */
struct field_choice {
    struct {
        bool replaces_default;
        unsigned added, removed;
    } kinds[KIND_COUNT];
};

int field_choice_parse(const char *list, struct field_choice *choice, perch_error *error);

/* Whether a field was added for any kind of event. */
bool field_choice_adds(const struct field_choice *choice, enum script_field field);

/* The chosen fields that the event's samples have. */
unsigned fields_of_event(const struct field_choice *choice, const perch_event *event,
                         bool with_stacks);
