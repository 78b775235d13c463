/* What the tests that open real events share. */
#pragma once

#include "support/testing.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <perch/sampler.h>

#include "base/macros.h"

static perch_error error;

/* Skips the test where the kernel lacks the event or keeps it from this user. */
static inline void need(int status) {
    if (status < 0 && (error.reason == PERCH_UNSUPPORTED || error.reason == PERCH_NOT_PERMITTED)) {
        print_message("skipped: %s\n", error.message);
        skip();
    }
    assert_ok(status, error);
}

static inline perch_events *new_events(void) {
    perch_events *events;
    assert_ok(perch_events_new(NULL, &events, &error), error);
    return events;
}

static inline perch_events *parse(const char *text) {
    perch_events *events = new_events();
    int status = perch_events_parse(events, text, &error);
    if (status < 0)
        perch_events_free(events);
    need(status);
    return events;
}

static inline void add_watch(perch_events *events, volatile uint32_t *variable, bool joins_group) {
    perch_event_definition watch = {sizeof watch,
                                    PERCH_EVENT_BREAKPOINT,
                                    .address = (uintptr_t)variable,
                                    .access = HW_BREAKPOINT_W,
                                    .joins_group = joins_group,
                                    .modifiers = "u"};
    assert_ok(perch_events_add(events, &watch, &error), error);
}

static inline perch_events *watch(volatile uint32_t *variable) {
    perch_events *events = new_events();
    add_watch(events, variable, false);
    return events;
}

static inline void write_to(volatile uint32_t *variable, unsigned times) {
    for (unsigned i = 0; i < times; i++)
        *variable = i;
}
