/* Events that watch an address: breakpoints, kprobes and uprobes. */
#pragma once

#include "events/syntax.h"
#include "events/uprobes.h"

/* Returns 1 if the name is one of these, and 0 if it is some other kind:
 *     mem:ADDRESS[/LENGTH][:rwx]
 *     kprobe:FUNCTION[+OFFSET]       kprobe:ADDRESS       and kretprobe
 *     uprobe:PATH:FUNCTION[+OFFSET]  uprobe:PATH:OFFSET   and uretprobe
 *     uprobe:PATH:FILE:LINE */
int probe_read(struct parser *parser, struct word name, perch_event_definition *probe);

/* The name that probe_read would read. NULL when memory runs out. */
const char *probe_name(struct arena *arena, const perch_event_definition *probe);

int probe_encode(perch_events *events, const perch_event_definition *probe, struct event_spec *spec,
                 perch_error *error);

/* Makes the attr of a uprobe whose sites are filled in. */
int probe_encode_sites(perch_events *events, const struct probed_file *file, bool on_return,
                       struct event_spec *spec, perch_error *error);
