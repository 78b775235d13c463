/* Which events of a recording mark the entries and returns of calls. */
#pragma once

#include <perch/tracepoint.h>

#include "base/text.h"

/* An event has a role only if it is sampled at every hit, and its partner is too. */
enum call_role { ROLE_NONE, ROLE_SYSCALL_ENTRY, ROLE_SYSCALL_EXIT, ROLE_ENTRY, ROLE_RETURN };

struct call_event {
    enum call_role role;
    struct span name, binary;                /* in the event's name; empty where it does not say */
    const perch_field *number, *result, *sp; /* each may be NULL */
    bool has_sp;     /* both events of the pair give the stack pointer, as a field or a register */
    bool has_popped; /* the hit comes after the return address has left the stack */
};

struct call_event call_event_of(const perch_header *header, const perch_event *event);

/* Whether it is a kprobe or a uprobe, of perch's or of perf's. */
bool is_probe_event(const perch_event *event);
