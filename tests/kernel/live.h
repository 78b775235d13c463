/* What the tests that open real events share. */
#pragma once

#include "support/testing.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <perch/sampler.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/macros.h"
#include "base/text.h"

static perch_error error;

/* These skip the test where the kernel lacks a kind of event, or keeps it from this user. They ask
 * the kernel itself: if they took the library's word, a fault there would pass as a skip. */
static inline void need_attr(const char *what, struct perf_event_attr attr) {
    attr.size = sizeof attr;
    attr.disabled = attr.exclude_kernel = attr.exclude_hv = 1;
    AUTO_CLOSE int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0UL);
    if (fd < 0)
        skip_because("the kernel refuses %s: %s", what, strerror(errno));
}

static inline void need_events(void) {
    need_attr("perf events", (struct perf_event_attr){PERF_TYPE_SOFTWARE});
}

static inline void need_breakpoints(void) {
    need_attr("breakpoints",
              (struct perf_event_attr){PERF_TYPE_BREAKPOINT, .bp_type = HW_BREAKPOINT_W,
                                       .bp_addr = (uintptr_t)&error, .bp_len = 4});
}

static inline void need_uprobes(void) {
    char type[16];
    if (file_read_line(type, sizeof type, "/sys/bus/event_source/devices/uprobe/type") < 0)
        skip_because("the kernel has no uprobes");
    need_attr("uprobes", (struct perf_event_attr){(uint32_t)strtoul(type, NULL, 10),
                                                  .uprobe_path = (uintptr_t) "/proc/self/exe"});
}

static inline void need_system_call(const char *tracepoint) {
    if (access("/sys/kernel/tracing/events", F_OK) < 0)
        mount("tracefs", "/sys/kernel/tracing", "tracefs", 0, NULL);
    char id[16];
    int status =
        file_read_line(id, sizeof id, "/sys/kernel/tracing/events/syscalls/%s/id", tracepoint);
    if (status < 0)
        skip_because("the kernel does not show %s: %s", tracepoint, strerror(-status));
    need_attr("the data of tracepoints",
              (struct perf_event_attr){PERF_TYPE_TRACEPOINT, .config = strtoul(id, NULL, 10),
                                       .sample_period = 1, .sample_type = PERF_SAMPLE_RAW});
}

static inline perch_events *new_events(void) {
    perch_events *events;
    assert_ok(perch_events_new(NULL, &events, &error), error);
    return events;
}

/* Software events, or one tracepoint of a system call. */
static inline perch_events *parse(const char *text) {
    if (text_starts_with(text, "syscalls:"))
        need_system_call(text + strlen("syscalls:"));
    else
        need_events();
    perch_events *events = new_events();
    assert_ok(perch_events_parse(events, text, &error), error);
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
    need_breakpoints();
    perch_events *events = new_events();
    add_watch(events, variable, false);
    return events;
}

static inline void write_to(volatile uint32_t *variable, unsigned times) {
    for (unsigned i = 0; i < times; i++)
        *variable = i;
}
