/* What a capture asks of the kernel: the options of each event, and the sizes of the buffers. */
#pragma once

#include <perch/capture.h>

#include "events/events.h"

struct config {
    perch_event_options base;   /* for every event */
    enum call_graph call_graph; /* open when the caller did not choose */
    uint32_t stack_size;
    uint32_t call_stack_size; /* for probes and system calls, which may come at any rate */
    uint64_t max_frequency;   /* the kernel's */
    size_t ring_size, aux_size;
    uint64_t slack_ms;   /* how long a busy CPU takes to fill its ring */
    struct attr unknown; /* the bits that a capture can do without, and that this kernel lacks */
};

/* `room` is the most bytes that one CPU's buffers may take, unless the options give their size. */
int config_make(struct config *config, const perch_events *events,
                const perch_capture_options *options, uint64_t room, perch_error *error);

/* Whether it is a probe or every system call, and so gets `call_stack_size`. */
bool event_is_call(const struct event_spec *spec);

/* The options for one event. */
perch_event_options config_for(const struct config *config, const struct event_spec *spec);

/* Adds the records that naming needs, which one event carries for all. */
void want_side_band(perch_event_options *options);
